package io.binlogrelay.server.summary;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;

/**
 * What some transactions did to one table.
 *
 * @param operations the {@link Operation#bit} of each that occurs
 * @param bytes the table's share of what those transactions take in the file
 * @param rowBytes the sum of {@link Change#rowBytes}
 * @param mostRows of this table in any one transaction
 * @param mostRowBytes the same for {@code rowBytes}
 * @param largestBytes the whole size of the largest transaction
 */
public record Tally(
        int operations,
        long transactions,
        long inserted,
        long updated,
        long deleted,
        long bytes,
        long rowBytes,
        long mostRows,
        long mostRowBytes,
        long largestBytes) {

    /** Gives each table of a transaction once. They share its size in proportion to their events. */
    public static void ofEachTable(TransactionChanges transaction, BiConsumer<TableName, Tally> tallies) {
        List<Change> changes = transaction.changes();
        if (changes.size() == 1) {
            tallies.accept(changes.get(0).table(), of(changes.get(0), transaction.bytes(), transaction));
            return;
        }
        long eventBytes = 0;
        for (Change change : changes) {
            eventBytes += change.eventBytes();
        }
        Map<TableName, Tally> byTable = new LinkedHashMap<>();
        for (Change change : changes) {
            long share = Math.round((double) transaction.bytes() * change.eventBytes() / Math.max(1, eventBytes));
            byTable.merge(change.table(), of(change, share, transaction), Tally::inSameTransaction);
        }
        byTable.forEach(tallies);
    }

    public boolean has(Operation operation) {
        return (operations & operation.bit()) != 0;
    }

    /** With what other transactions did. */
    public Tally plus(Tally other) {
        return with(
                other,
                transactions + other.transactions,
                Math.max(mostRows, other.mostRows),
                Math.max(mostRowBytes, other.mostRowBytes));
    }

    private Tally inSameTransaction(Tally other) {
        return with(other, 1, mostRows + other.mostRows, mostRowBytes + other.mostRowBytes);
    }

    private Tally with(Tally other, long newTransactions, long newMostRows, long newMostRowBytes) {
        return new Tally(
                operations | other.operations,
                newTransactions,
                inserted + other.inserted,
                updated + other.updated,
                deleted + other.deleted,
                bytes + other.bytes,
                rowBytes + other.rowBytes,
                newMostRows,
                newMostRowBytes,
                Math.max(largestBytes, other.largestBytes));
    }

    private static Tally of(Change change, long share, TransactionChanges transaction) {
        Operation operation = change.operation();
        return new Tally(
                operation.bit(),
                1,
                operation == Operation.INSERT ? change.rows() : 0,
                operation == Operation.UPDATE ? change.rows() : 0,
                operation == Operation.DELETE ? change.rows() : 0,
                share,
                change.rowBytes(),
                change.rows(),
                change.rowBytes(),
                transaction.bytes());
    }
}
