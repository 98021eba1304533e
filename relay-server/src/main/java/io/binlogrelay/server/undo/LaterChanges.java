package io.binlogrelay.server.undo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.protocol.binlog.UnpackedEvents;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.protocol.binlog.row.RowsReader;
import io.binlogrelay.protocol.binlog.row.TableLayout;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.filter.Delimiter;
import io.binlogrelay.server.history.Gap;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.server.statement.LoggedStatement;
import io.binlogrelay.server.statement.LoggedText;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Reads all that is stored after a transaction, for what makes undoing it wrong. MySQL finds the row for an event by its
 * key alone, so an undo would overwrite a later change without a word. Not thread-safe.
 */
public final class LaterChanges {
    private static final int MAX_OBJECTIONS = 10;

    /**
     * @param objections the first reasons why the undo needs {@code --force}, oldest first, each a sentence
     * @param more whether there are others
     * @param unsure for each table without a known key, the first later transaction that changed or deleted rows of it.
     *     None of those had the values that the undone transaction left, but something unlogged may have changed them
     * @param notes what may have changed the rows unseen, but is no reason to stop
     */
    public record Findings(List<String> objections, boolean more, Map<TableName, String> unsure, List<String> notes) {}

    private final History history;
    private final List<Stretch> range;
    private final UndoneTransaction undone;
    private final NameCase names;
    private final Verifier.Progress progress;
    private final Map<TableName, UndoneTable> tables = new HashMap<>();

    /** The undone tables of the open statement, by their ids. */
    private final Map<Long, UndoneTable> mapped = new HashMap<>();

    /** By how many bytes into the range each was found. A transaction has at most one. */
    private final TreeMap<Long, String> objections = new TreeMap<>();

    private final Map<TableName, String> unsure = new LinkedHashMap<>();
    private final GtidSet unloggedBefore;
    private boolean more;
    private long[] fingerprints = {};
    private @Nullable String awaitedXid;
    private long statements;

    // The transaction that is being read.
    private long transactionPlace;
    private String file = "";
    private long start;
    private @Nullable Gtid gtid;

    LaterChanges(History history, Lookup.Found found, UndoneTransaction undone, Verifier.Progress progress) {
        this.history = history;
        this.range = history.from(found);
        this.undone = undone;
        this.names = NameCase.of(found.segment().generation().variables());
        this.progress = progress;
        Manifest own = history.view().manifest(found.segment().generation());
        this.unloggedBefore = own.unlogged().union(own.pendingGtids());
        range.set(0, range.get(0).startingAt(undone.end()));
        undone.tables().forEach(table -> tables.put(folded(table.name()), table));
    }

    Findings search(FingerprintFile ofUndone) throws IOException {
        awaitedXid = undone.awaitedXid();
        long rangeBytes = range.stream()
                .mapToLong(stretch -> stretch.to() - stretch.from())
                .sum();
        for (long batch = 0; batch < ofUndone.batches(); batch++) {
            fingerprints = new long[0]; // So that two batches are never in memory together.
            fingerprints = ofUndone.batch(batch);
            statements = 0;
            long place = 0;
            for (Stretch stretch : range) {
                read(stretch, place, batch * rangeBytes, ofUndone.batches() * rangeBytes);
                place += stretch.to() - stretch.from();
            }
        }
        List<String> all = new ArrayList<>(objections.values());
        List<String> notes = new ArrayList<>();
        for (Gap gap : history.gaps(range)) {
            // What the transaction's own source never logged is most often the backup that it began with.
            boolean older = gap.kind() == Gap.Kind.UNLOGGED && unloggedBefore.containsAll(gap.gtids());
            if (gap.kind() != Gap.Kind.DAMAGE) {
                (older ? notes : all).add(gap.sentence());
            }
        }
        if (awaitedXid != null) {
            throw new UndoRefused("It is an XA transaction, and the store has no XA COMMIT " + awaitedXid
                    + ". If XA RECOVER lists it on the source, run XA ROLLBACK there"
                    + (all.isEmpty() ? "" : ". " + all.get(all.size() - 1)));
        }
        if (statements > 0) {
            notes.add("Later statements in statement format (" + statements
                    + ") do not name these tables, but a trigger, view or function may have led there");
        }
        return new Findings(all, more, unsure, notes);
    }

    private void read(Stretch stretch, long place, long doneBytes, long totalBytes) throws IOException {
        file = stretch.file().servedName();
        transactionPlace = place;
        try {
            FormatDescription description =
                    history.reader().index(stretch.file()).head().description();
            EventCursor cursor = history.reader().events(stretch.file(), stretch.from());
            for (boolean done = stretch.from() >= stretch.to(); !done; ) {
                try (UnpackedEvents events = new UnpackedEvents(cursor)) {
                    readToEnd(stretch, cursor, events, description, place, doneBytes, totalBytes);
                    done = true;
                } catch (MalformedBinlogException e) {
                    object("cannot be read (" + e.getMessage() + ")");
                }
            }
        } catch (BinlogFault fault) {
            note(transactionPlace + 1, "The rest of a later file cannot be read: " + fault.getMessage());
        }
    }

    private void readToEnd(
            Stretch stretch,
            EventCursor cursor,
            EventStream events,
            FormatDescription description,
            long place,
            long doneBytes,
            long totalBytes)
            throws IOException {
        boolean counts = true;
        for (EventView event; (event = events.next()) != null && cursor.start() < stretch.to(); ) {
            if (EventType.beginsTransaction(event.type())) {
                start = cursor.start();
                gtid = event.transactionHead().gtid();
                transactionPlace = place + start - stretch.from();
                counts = stretch.holds(gtid);
                progress.advance(file, doneBytes + transactionPlace, totalBytes);
            }
            if (event.type() == EventType.INCIDENT) {
                note(
                        place + cursor.start() - stretch.from(),
                        "The source logged an incident at " + file + ":" + cursor.start()
                                + ", so some later changes are not in the binlog");
            } else if (counts) {
                take(events, event, description);
            }
        }
    }

    private void take(EventStream events, EventView event, FormatDescription description) throws IOException {
        int type = event.type();
        if (EventType.isRows(type)) {
            UndoneTable table = mapped.isEmpty() ? null : mapped.get(event.tableId());
            if (event.endsStatement()) {
                mapped.clear();
            }
            if (table != null && !objections.containsKey(transactionPlace)) {
                rows(new RowsReader(events, event, table.layout), table);
            }
        } else if (type == EventType.TABLE_MAP) {
            tableMap(events, event);
        } else if (type == EventType.QUERY) {
            query(events, event, description);
        } else if (type == EventType.EXECUTE_LOAD_QUERY) {
            statement(
                    event.text(EventView.HEADER_BYTES, Math.min(event.available(), event.bodyEnd(events.checksum()))));
        }
    }

    private void tableMap(EventStream events, EventView event) throws IOException {
        TableMapEvent map = TableMapEvent.of(event);
        UndoneTable table = tables.get(folded(new TableName(map.database(), map.table())));
        if (table == null) {
            return;
        }
        if (!TableLayout.of(events, event).columns().equals(table.layout.columns())) {
            throw new UndoRefused(
                    "The columns of %s have changed since, by DDL that is not in the binlog: %s has others. %s"
                            .formatted(table.name(), transaction(), UndoRefused.RESTORE));
        }
        mapped.put(map.tableId(), table);
    }

    private void rows(RowsReader rows, UndoneTable table) throws IOException {
        if (!table.hasKnownKey() && table.isOverwritten() && rows.operation() != RowOperation.INSERT) {
            unsure.computeIfAbsent(table.name(), name -> transaction());
        }
        Fingerprint image = new Fingerprint(table, null);
        for (boolean first = true; rows.hasNext(); first = rows.operation() != RowOperation.UPDATE || !first) {
            rows.next(image);
            if (image.isWhole() && Arrays.binarySearch(fingerprints, image.hash()) >= 0) {
                object("changed the same rows of " + table.name());
                return;
            }
            if (!image.isWhole() && first && rows.operation() != RowOperation.INSERT) {
                object("changed rows of " + table.name() + " that may be the same: its row images are not full");
                return;
            }
        }
    }

    private void query(EventStream events, EventView event, FormatDescription description) throws IOException {
        Delimiter delimiter = Delimiter.of(event, events.checksum());
        if (delimiter == Delimiter.XA_OUTCOME
                && Delimiter.xid(event, events.checksum()).equals(awaitedXid)) {
            if (event.queryStartsWith("XA ROLLBACK", events.checksum())) {
                throw new UndoRefused(
                        "It is an XA transaction that " + transaction() + " rolled back, so there is nothing to undo");
            }
            awaitedXid = null;
        }
        if (delimiter != Delimiter.NONE) {
            return;
        }
        LoggedText text = LoggedText.of(events, event, description);
        if (text == null) {
            object("has a statement that is too long to be read");
            return;
        }
        LoggedStatement statement = LoggedStatement.of(text);
        if (statement instanceof LoggedStatement.Unknown) {
            statement(new String(text.text(), UTF_8));
            return;
        }
        for (UndoneTable table : tables.values()) {
            TableName name = folded(table.name());
            if (!isNamed(name, statement) || LoggedStatement.leavesTablesAsTheyAre(text)) {
                continue;
            }
            if (statement instanceof LoggedStatement.OnTables named
                    && event.queryStartsWith("ALTER ", events.checksum())
                    && !folded(named.tables().iterator().next()).equals(name)) {
                // A foreign key to it changes nothing, but an exchange of a partition does.
                object("altered another table, and names " + table.name());
            } else {
                throw new UndoRefused(
                        "There has been DDL on %s since, in %s, so the rows may no longer fit it. %s, or undo only other tables with --table"
                                .formatted(table.name(), transaction(), UndoRefused.RESTORE));
            }
        }
    }

    private boolean isNamed(TableName table, LoggedStatement statement) {
        return statement instanceof LoggedStatement.OnTables named
                ? named.tables().stream().map(this::folded).anyMatch(table::equals)
                : statement instanceof LoggedStatement.OnDatabase database
                        && names.fold(database.database()).equals(table.database());
    }

    /** Its tables cannot be told, so the name of one anywhere in its text has to do. */
    private void statement(String text) {
        String lower = text.toLowerCase(Locale.ROOT);
        for (UndoneTable table : tables.values()) {
            if (lower.contains(table.name().table().toLowerCase(Locale.ROOT))) {
                object("may have changed the same rows of " + table.name() + ": it is in statement format");
                return;
            }
        }
        statements++;
    }

    private void object(String what) {
        note(transactionPlace, "The later transaction " + transaction() + " " + what);
    }

    private void note(long place, String sentence) {
        objections.putIfAbsent(place, sentence);
        if (objections.size() > MAX_OBJECTIONS) {
            objections.pollLastEntry();
            more = true;
        }
    }

    private String transaction() {
        return (gtid == null ? "" : gtid + " ") + "at " + file + ":" + start;
    }

    private TableName folded(TableName name) {
        return new TableName(names.fold(name.database()), names.fold(name.table()));
    }
}
