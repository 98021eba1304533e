package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.filter.FilteredBlock.LargeEvent;
import io.binlogrelay.server.filter.FilteredBlock.Runs;
import io.binlogrelay.server.filter.FilteredBlock.Transactions;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.LongReadException;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import java.util.List;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Applies a filter to one file, a block at a time. Its methods wait for the disk. Not thread-safe. */
public final class BlockFilter {
    /** The plan of a transaction above this size is kept, for the other dumps that will come to it. */
    private static final int KEPT_BYTES = 1 << 20;

    /** A smaller transaction is planned in milliseconds. */
    private static final int LONG_BYTES = 8 << 20;

    /** Where the plans of this filter for this file's large transactions are kept, by their start. */
    public interface KeptPlans {
        KeptPlans NONE = new KeptPlans() {
            @Override
            public @Nullable Plan get(long start) {
                return null;
            }

            @Override
            public void put(long start, Plan plan) {}
        };

        @Nullable
        Plan get(long start);

        void put(long start, Plan plan);
    }

    private final BinlogStore store;
    private final Segment file;
    private final TableFilter filter;
    private final FileIndex index;
    private final Visibility visibility;
    private final EventCursor events;
    private final KeptPlans kept;
    private @Nullable XaSearch xa;

    public BlockFilter(BinlogStore store, Segment file, FileIndex index, TableFilter filter, KeptPlans kept) {
        this.store = store;
        this.file = file;
        this.filter = filter;
        this.index = index;
        this.visibility = new Visibility(filter, file.generation(), index.head().description());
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

    /** The bytes of the event that a streamed block stands for. The caller closes them before it reads on. */
    InputStream open(FilteredBlock streamed) throws IOException {
        Plan.Send plan = (Plan.Send) streamed.lastPlan().outcome;
        return EventEditor.streamed(
                events, eventAt(requireNonNull(streamed.largeEvent()).start()), plan, visibility);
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
        return inLargeEvent ? ofLargeEvent(from, block, plan) : ofWholeEvents(from, block, plan);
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
        Plan plan = large ? kept.get(start) : null;
        if (plan != null) {
            return plan;
        }
        if (large && !mayTakeLong && index.goesOnFor(start, LONG_BYTES)) {
            throw new LongReadException(file + ":" + start);
        }
        plan = Planner.plan(visibility, events, start, xid -> isEmptied(xid, start, mayTakeLong));
        if (large) {
            kept.put(start, plan);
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
                : new BlockFilter(store, prepared.file(), prepared.index(), filter, KeptPlans.NONE);
        long commit = events.start();
        Plan plan = there.plan(prepared.start(), mayTakeLong);
        eventAt(commit); // The planner that has asked goes on from there.
        return plan.outcome instanceof Plan.Send send && send.standInStart() > 0;
    }

    /** Null for a transaction that takes a long read or a damaged block. It must not hold up those before it. */
    private @Nullable Plan planIfAtHand(long start) throws IOException {
        try {
            return plan(start, false);
        } catch (BinlogFault | LongReadException e) {
            return null;
        }
    }

    private FilteredBlock ofWholeEvents(long from, Block block, Plan first) throws IOException {
        BlockData data = events.blockAt(from);
        BlockBuilder out = new BlockBuilder();
        for (Plan plan = first; ; ) {
            long end = copy(from, data, plan, out);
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
        for (int number = numberAt(at, plan, send);
                at < Math.min(plan.end, data.block().end());
                number++) {
            EventView event = data.eventAt(at);
            long end = at + event.length();
            if (end <= from) {
                at = end;
                continue;
            }
            if (send.fates().isKept(number)) {
                out.event(at, send.fates().isEdited(number) ? edited(event, send) : event);
            } else if (send.standInStart() > 0) {
                standIn(event, at, plan, send, out);
            }
            at = end;
        }
        return at;
    }

    /** The event is whole in the block, so the cursor is asked only for the checksum. */
    private EventView edited(EventView event, Plan.Send send) throws IOException {
        return EventView.of(EventEditor.whole(events, event, send, visibility));
    }

    private FilteredBlock ofLargeEvent(long from, Block block, Plan plan) throws IOException {
        BlockBuilder out = new BlockBuilder();
        if (!(plan.outcome instanceof Plan.Send send)) {
            out.stop((Stop) plan.outcome);
            return out.build(from, plan.end, block, plan);
        }
        int number = numberAt(block.eventStart(), plan, send);
        if (!send.fates().isKept(number)) {
            if (block.eventEnd() == plan.end && send.standInStart() > 0) {
                standIn(eventAt(block.eventStart()), block.eventStart(), plan, send, out);
            }
            return out.build(from, block.eventEnd(), block, plan);
        }
        LargeEvent event = new LargeEvent(
                block.eventStart(), block.eventEnd(), send.fates().isEdited(number));
        long end = event.streamed() ? event.end() : Math.min(block.end(), event.end());
        Runs runs = event.streamed()
                ? Runs.NONE
                : Runs.of(from, Arrays.copyOfRange(events.blockAt(from).bytes(), (int) (from - block.start()), (int)
                        (end - block.start())));
        return new FilteredBlock(from, end, block.summary(), runs, Transactions.NONE, List.of(), event, plan);
    }

    /** Adds the BEGIN if the event is the first that is replaced, and the Xid if it is the last. */
    private void standIn(EventView event, long start, Plan plan, Plan.Send send, BlockBuilder out) {
        if (start == send.standInStart()) {
            out.event(start, EventView.of(ArtificialEvents.begin(event, start, events.checksum())));
        }
        if (start + event.length() == plan.end) {
            byte[] xid = ArtificialEvents.xid(event, events.checksum());
            out.event(plan.end - xid.length, EventView.of(xid));
        }
    }

    /** @param offset of the plan's first event, or of the first that starts in a block */
    private static int numberAt(long offset, Plan plan, Plan.Send send) {
        return offset == plan.start ? 0 : requireNonNull(send.numbers().get(offset));
    }

    private EventView eventAt(long offset) throws IOException {
        events.seek(offset);
        return requireNonNull(events.next());
    }
}
