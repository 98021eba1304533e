package io.binlogrelay.server.search;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.summary.Span;
import java.io.IOException;
import java.util.Set;
import java.util.function.Consumer;

/** Picks the transactions that changed certain tables in a certain way, oldest first. Not thread-safe. */
public final class Finder implements Search.Collector {
    /** @param more whether a further transaction matched, beyond the limit */
    public record Result(long found, boolean more, Coverage coverage) {}

    private final Set<Operation> operations;
    private final long minRows;
    private final long limit;
    private final Consumer<TransactionChanges> matches;
    private long found;
    private boolean more;

    /**
     * @param operations empty for all
     * @param minRows of the wanted tables and operations together, in one transaction
     * @param matches gets each with all its changes, also those that were not asked for
     */
    public Finder(Set<Operation> operations, long minRows, long limit, Consumer<TransactionChanges> matches) {
        this.operations = operations;
        this.minRows = minRows;
        this.limit = limit;
        this.matches = matches;
    }

    public Result find(Search search) throws IOException {
        Coverage coverage = search.run(this);
        return new Result(found, more, coverage);
    }

    @Override
    public boolean take(Span span, boolean whole, Sight sight) {
        boolean any = false;
        long mostRows = 0;
        for (Span.Entry entry : span.tables()) {
            if (wantsAny(entry, sight)) {
                any = true;
                mostRows += entry.tally().mostRows();
            }
        }
        return !any || mostRows < minRows;
    }

    @Override
    public boolean take(TransactionChanges transaction, Sight sight) {
        boolean any = false;
        long rows = 0;
        for (Change change : transaction.changes()) {
            if (wants(change.table(), change.operation(), sight)) {
                any = true;
                rows += change.rows();
            }
        }
        if (any && rows >= minRows) {
            more = found == limit;
            if (!more) {
                found++;
                matches.accept(transaction);
            }
        }
        return !more;
    }

    private boolean wantsAny(Span.Entry entry, Sight sight) {
        for (Operation operation : Operation.values()) {
            if (entry.tally().has(operation) && wants(entry.table(), operation, sight)) {
                return true;
            }
        }
        return false;
    }

    /** An unknown change may be to any table, so whoever asks for those gets them all. */
    private boolean wants(TableName table, Operation operation, Sight sight) {
        if (operations.isEmpty()) {
            return sight.wants(table);
        }
        return operations.contains(operation)
                && (operation == Operation.UNKNOWN ? sight.shows(table) : sight.wants(table));
    }
}
