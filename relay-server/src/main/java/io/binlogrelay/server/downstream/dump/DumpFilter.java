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

    DumpFilter(FilteredBlocks blocks, DumpWriter writer, TableFilter filter) {
        this.blocks = blocks;
        this.writer = writer;
        this.reader = blocks.newReader(filter);
    }

    /** False once a reload has lifted the filter, and the dump has come to a transaction's start since. */
    boolean isOn() {
        return reader.filter().restricts();
    }

    FilteredReader reader() {
        return reader;
    }

    void widenTo(TableFilter filter) {
        wider = filter.equals(reader.filter()) ? null : filter;
    }

    /** Takes the place of sending the events of the start's preamble. */
    void enter(DumpStart start) {
        Visibility visibility = new Visibility(
                reader.filter(), start.segment().generation(), start.preamble().description());
        tableMaps = start.preamble().events().stream()
                .filter(map -> visibility.shows(TableMapEvent.of(EventView.of(map))))
                .toList();
        alignment = start.alignment();
    }

    /** Puts a wider filter in force if a transaction starts at the offset. The block is then of no more use. */
    boolean widensAt(FilteredBlock block, long offset) {
        if (wider == null || block.nextTransaction(offset) != offset) {
            return false;
        }
        reader.close();
        reader = blocks.newReader(wider);
        wider = null;
        return true;
    }

    /**
     * As {@link DumpWriter#stored}. It never stops inside an event that is left out, so a heartbeat can name the place.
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
        int last = block.placeOf(end);
        if (first == last) {
            return end;
        }
        sendTableMapsBefore(block, first);
        int sentUpTo = writer.filtered(block.bytes(), first, last, maxBytes);
        return sentUpTo == last ? end : block.offsetOf(sentUpTo);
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
