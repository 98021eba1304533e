package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.filter.FilteredBlock.LargeEvent;
import io.binlogrelay.server.filter.FilteredBlock.Runs;
import io.binlogrelay.server.filter.FilteredBlock.Transactions;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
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

    private final FileIndex index;
    private final Visibility visibility;
    private final EventCursor events;
    private final KeptPlans kept;

    public BlockFilter(SegmentReader reader, Segment file, FileIndex index, TableFilter filter, KeptPlans kept) {
        this.index = index;
        this.visibility = new Visibility(filter, file.generation(), index.head().description());
        this.events = reader.events(file, index, index.head().end());
        this.kept = kept;
    }

    /**
     * What is left from the offset on. The offset may be inside an event.
     *
     * @param before {@link FilteredBlock#lastPlan} of what came before; may be null
     */
    public FilteredBlock read(long from, @Nullable Plan before) throws IOException {
        return read(from, before, true).orElseThrow();
    }

    /** As {@link #read}, but empty if that would have to plan a long transaction. */
    public Optional<FilteredBlock> readBriefly(long from, @Nullable Plan before) throws IOException {
        return read(from, before, false);
    }

    /** The bytes of the event that a streamed block stands for. The caller closes them before it reads on. */
    InputStream open(FilteredBlock streamed) throws IOException {
        Plan.Send plan = (Plan.Send) streamed.lastPlan().outcome;
        return EventEditor.streamed(
                events, eventAt(requireNonNull(streamed.largeEvent()).start()), plan, visibility);
    }

    private Optional<FilteredBlock> read(long from, @Nullable Plan before, boolean mayTakeLong) throws IOException {
        // Beyond the index, the read reports the fault.
        Block block =
                from < index.end() ? index.blockAt(from) : events.blockAt(from).block();
        boolean inLargeEvent = from < block.eventEnd() && block.eventEnd() - block.eventStart() > Block.MAX_BYTES;
        Plan plan = before != null && before.start <= from && from <= before.end
                ? before
                : plan(startBefore(from, block, inLargeEvent), mayTakeLong);
        while (plan != null && plan.end <= from) {
            plan = plan(plan.end, mayTakeLong);
        }
        if (plan == null) {
            return Optional.empty();
        }
        return Optional.of(inLargeEvent ? ofLargeEvent(from, block, plan) : ofWholeEvents(from, block, plan));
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

    private @Nullable Plan plan(long start, boolean mayTakeLong) throws IOException {
        if (!index.goesOnFor(start, KEPT_BYTES)) {
            return Planner.plan(visibility, events, start);
        }
        Plan plan = kept.get(start);
        if (plan == null && (mayTakeLong || !index.goesOnFor(start, LONG_BYTES))) {
            plan = Planner.plan(visibility, events, start);
            kept.put(start, plan);
        }
        return plan;
    }

    /** Null for a transaction that is long or goes on in a damaged block. It must not hold up those before it. */
    private @Nullable Plan planIfAtHand(long start) throws IOException {
        try {
            return plan(start, false);
        } catch (BinlogFault e) {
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
            if (end > from && send.fates().isKept(number)) {
                out.event(at, send.fates().isEdited(number) ? edited(event, send) : event);
            } else if (end == plan.end && send.standIn()) {
                standIn(event, at, out);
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
            if (block.eventEnd() == plan.end && send.standIn()) {
                standIn(eventAt(block.eventStart()), block.eventStart(), out);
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

    private void standIn(EventView replaced, long start, BlockBuilder out) {
        byte[] xid = ArtificialEvents.xid(replaced, events.checksum());
        out.event(start, EventView.of(ArtificialEvents.begin(replaced, start, events.checksum())));
        out.event(start + replaced.length() - xid.length, EventView.of(xid));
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
