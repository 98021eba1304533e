package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.server.filter.FilteredBlock.LargeEvent;
import io.binlogrelay.server.filter.FilteredBlock.Runs;
import io.binlogrelay.server.filter.FilteredBlock.Transactions;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.LongReadException;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Applies a filter to one file, a block at a time. Its methods wait for the disk. Not thread-safe. */
public final class BlockFilter {
    /** The plan of a transaction above this size is kept, for the other dumps that will come to it. */
    private static final int KEPT_BYTES = 1 << 20;

    /** A smaller transaction is planned in milliseconds. */
    static final int LONG_BYTES = 8 << 20;

    private final BinlogStore store;
    private final Segment file;
    private final Audience audience;
    private final FileIndex index;
    private final Visibility visibility;
    private final EventCursor events;
    private final Kept kept;
    private @Nullable XaSearch xa;

    public BlockFilter(BinlogStore store, Segment file, FileIndex index, Audience audience, Kept kept) {
        this.store = store;
        this.file = file;
        this.audience = audience;
        this.index = index;
        this.visibility = new Visibility(
                audience.filter(), file.generation(), index.head().description());
        this.events = store.reader().events(file, index, index.head().end());
        this.kept = kept;
    }

    /**
     * What is left from the offset on. The offset may be inside an event.
     *
     * @param before {@link FilteredBlock#lastPlan} of what came before; may be null
     */
    public FilteredBlock read(long from, @Nullable Plan before) throws IOException {
        return read(from, before, true);
    }

    /** As {@link #read}, but empty if that would have to read far. */
    public Optional<FilteredBlock> readBriefly(long from, @Nullable Plan before) throws IOException {
        try {
            return Optional.of(read(from, before, false));
        } catch (LongReadException e) {
            return Optional.empty();
        }
    }

    private FilteredBlock read(long from, @Nullable Plan before, boolean mayTakeLong) throws IOException {
        // Beyond the index, the read reports the fault.
        Block block =
                from < index.end() ? index.blockAt(from) : events.blockAt(from).block();
        boolean inLargeEvent = from < block.eventEnd() && block.eventEnd() - block.eventStart() > Block.MAX_BYTES;
        Plan plan = before != null && before.start <= from && from <= before.end
                ? before
                : plan(startBefore(from, block, inLargeEvent), mayTakeLong);
        while (plan.end <= from) {
            plan = plan(plan.end, mayTakeLong);
        }
        return inLargeEvent ? ofLargeEvent(from, block, plan, mayTakeLong) : ofWholeEvents(from, block, plan);
    }

    /** The last start of a transaction, or of an event outside any, that the block shows at or before the offset. */
    private long startBefore(long offset, Block block, boolean inLargeEvent) throws IOException {
        if (inLargeEvent) {
            return Math.min(block.transactionStart(), block.eventStart());
        }
        BlockData data = events.blockAt(offset);
        long found = block.transactionStart() < block.start() ? block.transactionStart() : block.firstEvent();
        for (long at = block.firstEvent(); at <= offset; ) {
            EventView event = data.eventAt(at);
            found = EventType.beginsTransaction(event.type()) || EventType.framesFile(event.type()) ? at : found;
            at += event.length();
        }
        return found;
    }

    private Plan plan(long start, boolean mayTakeLong) throws IOException {
        boolean large = index.goesOnFor(start, KEPT_BYTES);
        Plan plan = large ? kept.plan(start) : null;
        if (plan != null) {
            return plan;
        }
        if (large && !mayTakeLong && index.goesOnFor(start, LONG_BYTES)) {
            throw new LongReadException(file + ":" + start);
        }
        plan = new Planner(
                        visibility, events, xid -> isEmptied(xid, start, mayTakeLong), audience.replica(), mayTakeLong)
                .plan(start);
        if (large) {
            kept.keep(start, plan);
        }
        return plan;
    }

    private boolean isEmptied(String xid, long before, boolean mayTakeLong) throws IOException {
        if (xa == null) {
            xa = new XaSearch(store, file, index);
        }
        XaSearch.Found prepared = xa.prepared(xid, before, mayTakeLong ? Long.MAX_VALUE : LONG_BYTES);
        if (prepared == null) {
            return false;
        }
        BlockFilter there = prepared.file().equals(file)
                ? this
                : new BlockFilter(store, prepared.file(), prepared.index(), audience, Kept.NOTHING);
        long commit = events.start();
        Plan plan = there.plan(prepared.start(), mayTakeLong);
        eventAt(commit); // The planner that has asked goes on from there.
        return plan.outcome instanceof Plan.Send send && send.standInStart() > 0;
    }

    /** Null for a transaction that takes a long read, a damaged block or the archive. It must not hold up those before it. */
    private @Nullable Plan planIfAtHand(long start) throws IOException {
        try {
            return plan(start, false);
        } catch (BinlogFault | LongReadException | ArchiveUnavailableException e) {
            return null;
        }
    }

    private FilteredBlock ofWholeEvents(long from, Block block, Plan first) throws IOException {
        BlockData data = events.blockAt(from);
        BlockBuilder out = new BlockBuilder((int) (block.end() - from));
        for (Plan plan = first; ; ) {
            long end = copy(from, data, plan, out);
            out.end(plan.end);
            Plan next = end < block.end() ? planIfAtHand(end) : null;
            if (next == null) {
                return out.build(from, end, block, plan);
            }
            plan = next;
        }
    }

    /** Adds what the block holds of one transaction, and returns where the next read would go on. */
    private long copy(long from, BlockData data, Plan plan, BlockBuilder out) throws IOException {
        if (plan.start >= from
                && EventType.beginsTransaction(data.eventAt(plan.start).type())) {
            out.transaction(plan, data.eventAt(plan.start).timestamp());
        }
        if (!(plan.outcome instanceof Plan.Send send)) {
            out.stop((Stop) plan.outcome);
            return plan.end;
        }
        long at = Math.max(plan.start, data.block().firstEvent());
        int number = send.marks().numberAt(at);
        for (; at < Math.min(plan.end, data.block().end()); number++) {
            if (send.standInStart() > 0 && at >= send.standInStart()) {
                return standIn(plan, send, out);
            }
            EventView event = data.eventAt(at);
            if (at + event.length() > from && send.fates().isKept(number)) {
                out.event(at, send.fates().isEdited(number) ? edited(event, send) : event);
            }
            at += event.length();
        }
        return goesOnAt(at, number, plan, send);
    }

    /** Passes over the blocks in which nothing is kept. No heartbeat can be sent inside a transaction, so that must be quick. */
    private static long goesOnAt(long offset, int number, Plan plan, Plan.Send send) {
        return offset == plan.end || send.standInStart() > 0
                ? offset
                : Math.max(offset, send.marks().offsetBefore(send.fates().nextKept(number)));
    }

    /** The event is whole in the block, so the cursor is asked only for the checksum. */
    private EventView edited(EventView event, Plan.Send send) throws IOException {
        return EventView.of(EventEditor.whole(events, event, send, visibility));
    }

    private FilteredBlock ofLargeEvent(long from, Block block, Plan plan, boolean mayTakeLong) throws IOException {
        BlockBuilder out = new BlockBuilder(0);
        if (!(plan.outcome instanceof Plan.Send send)) {
            out.stop((Stop) plan.outcome);
            return out.build(from, plan.end, block, plan);
        }
        if (send.standInStart() > 0 && block.eventStart() >= send.standInStart()) {
            return out.build(from, standIn(plan, send, out), block, plan);
        }
        int number = send.marks().numberAt(block.eventStart());
        if (!send.fates().isKept(number)) {
            return out.build(from, goesOnAt(block.eventEnd(), number + 1, plan, send), block, plan);
        }
        LargeEvent event = new LargeEvent(block.eventStart(), block.eventEnd());
        long end = Math.min(block.end(), event.end());
        byte[] piece = send.fates().isEdited(number)
                ? editedPiece(event, send, from, end, mayTakeLong)
                : Arrays.copyOfRange(
                        events.blockAt(from).bytes(), (int) (from - block.start()), (int) (end - block.start()));
        return new FilteredBlock(
                from, end, block.summary(), Runs.of(from, piece), Transactions.NONE, List.of(), event, plan);
    }

    private byte[] editedPiece(LargeEvent event, Plan.Send send, long from, long to, boolean mayTakeLong)
            throws IOException {
        StreamedEvent stream = kept.takeStream(event.start(), from);
        if (!mayTakeLong && from - (stream == null ? event.start() : stream.offset()) > LONG_BYTES) {
            if (stream != null) {
                kept.keep(stream);
            }
            throw new LongReadException(file + ":" + event.start());
        }
        if (stream == null) {
            // It outlasts this read, so it gets a cursor and a view of the filter of its own.
            BlockFilter own = new BlockFilter(store, file, index, audience, Kept.NOTHING);
            stream = new StreamedEvent(
                    EventEditor.streamed(own.events, own.eventAt(event.start()), send, own.visibility), event.start());
        }
        boolean goesOn = false;
        try {
            byte[] piece = stream.piece(from, to);
            goesOn = to < event.end();
            return piece;
        } finally {
            if (goesOn) {
                kept.keep(stream);
            } else {
                stream.close();
            }
        }
    }

    /** Adds it whole, also for a dump that starts inside it, and returns the transaction's end. */
    private long standIn(Plan plan, Plan.Send send, BlockBuilder out) throws IOException {
        StandIn.add(
                out,
                eventAt(send.standInStart()),
                send.standInStart(),
                plan.end,
                audience.replica(),
                events.checksum());
        return plan.end;
    }

    private EventView eventAt(long offset) throws IOException {
        events.seek(offset);
        return requireNonNull(events.next());
    }
}
