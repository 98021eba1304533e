package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelTransaction;
import java.util.Arrays;
import java.util.List;
import java.util.Objects;

/**
 * What one client has received, held event by event against the history: each transaction once, whole and in order. It
 * moves its position as a MySQL replica does, and is as strict about heartbeats and file names.
 */
final class Ledger {
    private static final String MARKER = "zzz-rewind-";

    private final Scheduler scheduler;
    private final List<ModelTransaction> history;
    private final String name;

    int transactions;
    GtidSet executed = GtidSet.EMPTY;
    Position position = new Position("", 4);

    /** How many events of the next transaction it holds, and where that starts. */
    private int events;

    private Position transactionStart = position;
    private Checksum checksum;
    private boolean byGtid;
    private boolean hasTableMap;
    private String highestName = "";

    Ledger(Scheduler scheduler, List<ModelTransaction> history, String name) {
        this.scheduler = scheduler;
        this.history = history;
        this.name = name;
    }

    boolean insideTransaction() {
        return events > 0;
    }

    void rollBack() {
        if (events > 0) {
            events = 0;
            position = transactionStart;
        }
    }

    /** As if loaded from a snapshot that was taken at the start of that file. */
    void seed(RetentionCheck.FileStart start) {
        transactions = start.transactions();
        GtidSet.Builder gtids = new GtidSet.Builder();
        history.subList(0, transactions).stream()
                .map(ModelTransaction::gtid)
                .filter(Objects::nonNull)
                .forEach(gtids::add);
        executed = gtids.build();
        position = new Position(start.servedName(), Position.FIRST_OFFSET);
        transactionStart = position;
        events = 0;
        highestName = "";
    }

    /** The place that it stands for, if its position is a marker. */
    Position realPosition() {
        String[] parts = position.file().split("-", 4);
        return position.file().startsWith(MARKER) ? new Position(parts[3], Long.parseLong(parts[2])) : position;
    }

    /** Takes another name for the file that it is in. */
    void qualify(String file) {
        position = new Position(file, realPosition().offset());
        transactionStart = new Position(file, transactionStart.offset());
    }

    /** @param keepsTableMaps false for a library that was restarted */
    void beginDump(boolean gtidDump, boolean keepsTableMaps) {
        byGtid = gtidDump;
        checksum = Checksum.CRC32;
        hasTableMap &= keepsTableMaps;
        if (byGtid) {
            rollBack();
        }
    }

    void accept(byte[] bytes) {
        EventView event = EventView.of(bytes);
        int type = event.type();
        if (type == EventType.FORMAT_DESCRIPTION) {
            checksum = bytes[bytes.length - 5] == 1 ? Checksum.CRC32 : Checksum.NONE;
        }
        require(event.length() == bytes.length && checksum.matches(bytes), "an event with a wrong length or checksum");
        if (type == EventType.HEARTBEAT) {
            onHeartbeat(new Position(event.text(19, event.bodyEnd(checksum)), event.logPos()));
        } else if (type == EventType.ROTATE) {
            onRotate(event.rotateTarget(checksum));
        } else if (event.logPos() == 0) {
            require(type == EventType.TABLE_MAP || type == EventType.FORMAT_DESCRIPTION, "an event with no position");
            hasTableMap |= type == EventType.TABLE_MAP;
        } else {
            require(event.logPos() == position.offset() + bytes.length, "an event that ends at " + event.logPos());
            if (EventType.framesFile(type)) {
                require(events == 0, "a file's head inside a transaction");
            } else {
                onTransactionEvent(event);
            }
            position = new Position(position.file(), event.logPos());
        }
    }

    @Override
    public String toString() {
        return "%s (%d transactions and %d events, at %s)".formatted(name, transactions, events, position);
    }

    private void onHeartbeat(Position at) {
        boolean moves = byGtid && at.offset() > position.offset();
        require(at.file().equals(position.file()) && (moves || at.equals(position)), "a heartbeat for " + at);
        position = at;
    }

    private void onRotate(Position to) {
        if (to.file().startsWith(MARKER)) {
            scheduler.count("rewind", this);
            rollBack();
        } else if (!byGtid) {
            require(events == 0 || to.equals(position), "a Rotate to " + to + " inside a transaction");
            require(to.file().compareTo(highestName) >= 0, "a Rotate to " + to + ", a name below " + highestName);
            highestName = to.file();
        }
        position = to;
    }

    private void onTransactionEvent(EventView event) {
        require(transactions < history.size(), "an event beyond the history");
        ModelTransaction due = history.get(transactions);
        Draft draft = due.events().get(events);
        boolean same = event.type() == draft.type()
                && Arrays.equals(event.bytes(), 19, event.bodyEnd(checksum), draft.body(), 0, draft.body().length);
        if (!same) {
            Object got = EventType.beginsTransaction(event.type())
                    ? event.transactionHead().gtid()
                    : "type " + event.type();
            require(false, got + " where event " + events + " of " + due + " is due");
        }
        if (events++ == 0) {
            transactionStart = position;
        }
        if (EventType.isRows(event.type())) {
            require(hasTableMap, "rows without their table map");
            hasTableMap = !event.endsStatement();
        }
        hasTableMap |= event.type() == EventType.TABLE_MAP;
        if (events == due.events().size()) {
            events = 0;
            transactions++;
            executed = due.gtid() == null ? executed : executed.union(GtidSet.of(due.gtid()));
        }
    }

    private void require(boolean condition, String got) {
        scheduler.require(condition, () -> this + " got " + got);
    }
}
