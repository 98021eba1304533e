package io.binlogrelay.server.export;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.UnpackedEvents;
import io.binlogrelay.server.filter.Delimiter;
import io.binlogrelay.server.filter.XaSearch;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/**
 * Follows the XA transactions of one export. Each is logged as two, the XA PREPARE with the changes and later its XA COMMIT
 * or XA ROLLBACK, and the range or a skip can part them.
 */
final class XaPairs {
    /** A server holds each prepared transaction in memory, so it has far fewer. */
    private static final int MAX_PREPARED = 100_000;

    private static final int MAX_NOTES = 20;

    private record Prepared(String name, boolean skipped) {}

    private final BinlogStore store;
    private final Map<String, Prepared> prepared = new LinkedHashMap<>();
    private final List<String> notes = new ArrayList<>();
    private long unnoted;

    XaPairs(BinlogStore store) {
        this.store = store;
    }

    /**
     * Takes the next transaction of the export, and says whether to empty it.
     *
     * @param events a cursor in its file, which this moves
     * @param skipped the operator has named it
     */
    boolean empties(Lookup.Found transaction, EventCursor events, boolean skipped) throws IOException {
        events.seek(transaction.start());
        events.next();
        try (UnpackedEvents body = new UnpackedEvents(events)) {
            EventView first = body.next();
            Delimiter kind = first == null || first.type() != EventType.QUERY
                    ? Delimiter.NONE
                    : Delimiter.of(first, body.checksum());
            if (kind != Delimiter.XA_START && kind != Delimiter.XA_OUTCOME) {
                return skipped;
            }
            String xid = Delimiter.xid(requireNonNull(first), body.checksum());
            if (kind == Delimiter.XA_OUTCOME) {
                return emptiesOutcome(transaction, xid, skipped);
            }
            if (endsPrepared(body)) {
                prepared.put(xid, new Prepared(Exporter.nameOf(transaction), skipped));
            }
            if (prepared.size() > MAX_PREPARED) {
                throw new ExportRefused("More than " + MAX_PREPARED + " XA transactions are prepared at once");
            }
            return skipped;
        }
    }

    /** At the end of the range. */
    List<String> notes() {
        prepared.forEach((xid, open) -> {
            note(
                    open.skipped()
                            ? "%s prepares the XA transaction %s and is skipped. Its outcome comes after the range, and will fail on this server"
                                    .formatted(open.name(), xid)
                            : "%s prepares the XA transaction %s, whose outcome comes after the range. It holds its locks until you run XA COMMIT or XA ROLLBACK"
                                    .formatted(open.name(), xid));
        });
        if (unnoted > 0) {
            notes.add("There are " + unnoted + " more notes on XA transactions");
        }
        return notes;
    }

    private boolean emptiesOutcome(Lookup.Found outcome, String xid, boolean skipped) throws IOException {
        Prepared open = prepared.remove(xid);
        String name = Exporter.nameOf(outcome);
        if (open == null) {
            note(
                    skipped
                            ? "%s ends the XA transaction %s and is skipped. If XA RECOVER lists that on the restored server, roll it back"
                                    .formatted(name, xid)
                            : "%s ends the XA transaction %s, prepared before the range%s. XA RECOVER must list it on the restored server. A dump lacks it, though it has the GTID"
                                    .formatted(name, xid, notes.size() < MAX_NOTES ? preparedBy(outcome, xid) : ""));
            return skipped;
        }
        if (skipped && !open.skipped()) {
            throw new ExportRefused(
                    "%s only ends an XA transaction, whose changes are in %s. Skip that one, and both are left out"
                            .formatted(name, open.name()));
        }
        if (open.skipped() && !skipped) {
            note("%s is skipped too: it ends the XA transaction that %s prepares".formatted(name, open.name()));
        }
        return open.skipped();
    }

    private String preparedBy(Lookup.Found outcome, String xid) throws IOException {
        try {
            XaSearch.Found found = new XaSearch(
                            store, outcome.segment(), store.reader().index(outcome.segment()))
                    .prepared(xid, outcome.start(), Long.MAX_VALUE);
            if (found == null) {
                return "";
            }
            EventView gtid = requireNonNull(
                    store.reader().events(found.file(), found.start()).next());
            return " by " + Exporter.nameOf(new Lookup.Found(found.file(), found.start(), gtid.transactionHead()));
        } catch (BinlogFault e) {
            return ""; // The damage lies before the range.
        }
    }

    /** XA COMMIT ONE PHASE is logged as an XA_prepare event too, whose first byte says so. */
    private static boolean endsPrepared(EventStream body) throws IOException {
        for (EventView event = body.next();
                event != null && !EventType.beginsTransaction(event.type());
                event = body.next()) {
            if (event.type() == EventType.XA_PREPARE) {
                return event.u8(EventView.HEADER_BYTES) == 0;
            }
        }
        return false;
    }

    private void note(String text) {
        if (notes.size() < MAX_NOTES) {
            notes.add(text);
        } else {
            unnoted++;
        }
    }
}
