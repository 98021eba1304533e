package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TableMapEvent;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.downstream.dump.filtered.FilteredBlocks;
import io.binlogrelay.server.downstream.dump.filtered.FilteredReader;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.filter.Audience;
import io.binlogrelay.server.filter.FilteredBlock;
import io.binlogrelay.server.filter.Stop;
import io.binlogrelay.server.filter.Visibility;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Sends a dump only what its account's filter leaves. Event loop only. */
final class DumpFilter {
    private final FilteredBlocks blocks;
    private final DumpWriter writer;
    private FilteredReader reader;

    /** Set by a reload, until the next transaction begins. */
    private @Nullable TableFilter wider;

    /** Of a start inside a statement. They are sent only if rows of that statement are. */
    private List<byte[]> tableMaps = List.of();

    /** The start's {@link DumpStart#alignment}, until the dump has seen that an event of its stream begins there. */
    private @Nullable String alignment;

    private boolean insideTransaction;

    /** By how much more was sent than the file holds there, since the client was last told its position. */
    private long surplusBytes;

    DumpFilter(FilteredBlocks blocks, DumpWriter writer, Audience audience) {
        this.blocks = blocks;
        this.writer = writer;
        this.reader = blocks.newReader(audience);
    }

    /** False once a reload has lifted the filter, and the dump has come to a transaction's start since. */
    boolean isOn() {
        return reader.audience().filter().restricts();
    }

    FilteredReader reader() {
        return reader;
    }

    /**
     * No heartbeat may be sent then. Debezium would count it among the events to skip when it resumes, and a MySQL 5.7
     * replica with workers hangs if it lies ahead of the bytes that the replica has counted.
     */
    boolean insideTransaction() {
        return insideTransaction;
    }

    /** Call before each heartbeat. A replica stops at one that lies behind its own count, and a Rotate sets that anew. */
    void beforeHeartbeat(Position at) {
        if (surplusBytes > 0) {
            writer.restate(at);
        }
        surplusBytes = 0;
    }

    void widenTo(TableFilter filter) {
        wider = filter.equals(reader.audience().filter()) ? null : filter;
    }

    /** Takes the place of sending the events of the start's preamble. */
    void enter(DumpStart start) {
        Visibility visibility = new Visibility(
                reader.audience().filter(),
                start.segment().generation(),
                start.preamble().description());
        tableMaps = start.preamble().events().stream()
                .filter(map -> visibility.shows(TableMapEvent.of(EventView.of(map))))
                .toList();
        alignment = start.alignment();
        surplusBytes = 0;
    }

    /** Puts a wider filter in force if a transaction starts at the offset. The block is then of no more use. */
    boolean widensAt(FilteredBlock block, long offset) {
        if (wider == null || block.nextTransaction(offset) != offset) {
            return false;
        }
        reader = blocks.newReader(new Audience(wider, reader.audience().replica()));
        wider = null;
        return true;
    }

    /**
     * As {@link DumpWriter#stored}. It never stops inside an event that is left out.
     *
     * @param file the name that the client knows
     * @throws RefusedException at a transaction that cannot be filtered
     */
    long send(FilteredBlock block, String file, long from, long limit, int maxBytes) {
        Stop stop = block.stopFrom(from);
        if (stop != null && stop.start() <= from) {
            throw new RefusedException(Refusal.fatal(stop.message(file)));
        }
        if (alignment != null && block.isInsideEvent(from)) {
            throw new RefusedException(Refusal.insideSentEvent(new Position(file, from), alignment));
        }
        alignment = null;
        long end = Math.min(limit, stop == null ? limit : stop.start());
        if (wider != null) {
            end = Math.min(end, block.nextTransaction(from + 1));
        }
        int first = block.placeOf(from);
        int step = writer.filteredStepBytes(maxBytes);
        if (block.placeOf(end) - first > step) {
            end = Math.min(end, block.offsetOf(first + step));
        }
        int last = block.placeOf(end);
        if (last > first) {
            sendTableMapsBefore(block, first);
            writer.filtered(block.bytes(), first, last);
        }
        insideTransaction = !block.endsTransactionAt(end);
        surplusBytes += last - first - (end - from);
        return end;
    }

    private void sendTableMapsBefore(FilteredBlock block, int place) {
        if (!tableMaps.isEmpty()) {
            int type = block.eventAt(block.offsetOf(place)).type();
            if (type == EventType.TABLE_MAP || EventType.isRows(type)) {
                tableMaps.forEach(writer::event);
            }
            tableMaps = List.of();
        }
    }
}
