package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.BlockEvents;
import java.util.Arrays;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a filter leaves of a range of a file: mostly the rest of a block, and more where a long stretch is left out. The
 * bytes that are sent lie one after another, in <em>runs</em> that each have a place in the file. Dumps with equal
 * filters share it. Immutable.
 */
public final class FilteredBlock implements BlockEvents {
    /** With the {@link Gtid}, its source and its uuid. */
    private static final int HEAP_PER_TRANSACTION = 96;

    private final long start;
    private final long end;
    private final Block.Summary summary;
    private final Runs runs;
    private final Transactions transactions;
    private final List<Stop> stops;
    private final @Nullable LargeEvent largeEvent;
    private final Plan lastPlan;

    /**
     * @param offsets where each run starts in the file
     * @param places where each run starts in the bytes, and where the last one ends
     */
    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    record Runs(byte[] bytes, long[] offsets, int[] places) {
        static Runs of(long offset, byte[] bytes) {
            return new Runs(bytes, new long[] {offset}, new int[] {0, bytes.length});
        }
    }

    @SuppressWarnings("ArrayRecordComponent") // Never compared, and never changed.
    record Transactions(long[] starts, @Nullable Gtid[] gtids, long[] seconds, long[] ends) {
        static final Transactions NONE = new Transactions(new long[0], new Gtid[0], new long[0], new long[0]);
    }

    /** An event that is sent and fills more than a block. */
    record LargeEvent(long start, long end) {}

    FilteredBlock(
            long start,
            long end,
            Block.Summary summary,
            Runs runs,
            Transactions transactions,
            List<Stop> stops,
            @Nullable LargeEvent largeEvent,
            Plan lastPlan) {
        this.start = start;
        this.end = end;
        this.summary = summary;
        this.runs = runs;
        this.transactions = transactions;
        this.stops = stops;
        this.largeEvent = largeEvent;
        this.lastPlan = lastPlan;
    }

    @Override
    public long start() {
        return start;
    }

    @Override
    public long end() {
        return end;
    }

    @Override
    public Block.Summary summary() {
        return summary;
    }

    @Override
    public long firstEventEnd() {
        return largeEvent != null && largeEvent.start() == start ? largeEvent.end() : 0;
    }

    @Override
    public long nextTransaction(long offset) {
        int next = lastAtOrBefore(transactions.starts(), offset - 1) + 1;
        return next < transactions.starts().length ? transactions.starts()[next] : end;
    }

    @Override
    public long lastTransaction() {
        int count = transactions.starts().length;
        return count == 0 ? end : transactions.starts()[count - 1];
    }

    @Override
    public @Nullable Gtid gtidAt(long offset) {
        return transactions.gtids()[lastAtOrBefore(transactions.starts(), offset)];
    }

    @Override
    public long timestampAt(long offset) {
        int transaction = lastAtOrBefore(transactions.starts(), offset);
        return transaction < 0 ? 0 : transactions.seconds()[transaction];
    }

    @Override
    public EventView eventAt(long offset) {
        int place = placeOf(offset);
        int left = runs.bytes().length - place;
        return new EventView(runs.bytes(), place, (int)
                Math.min(left, new EventView(runs.bytes(), place, left).length()));
    }

    /** All that is sent. Nobody may change it. */
    public byte[] bytes() {
        return runs.bytes();
    }

    /** How many of the bytes lie before the offset. */
    public int placeOf(long offset) {
        if (offset >= end) {
            return runs.bytes().length;
        }
        int run = lastAtOrBefore(runs.offsets(), offset);
        return run < 0 ? 0 : (int) Math.min(runs.places()[run + 1], runs.places()[run] + offset - runs.offsets()[run]);
    }

    /**
     * Where one of the bytes belongs in the file; {@link #end} for the place after the last. Those by which a replica's
     * {@link StandIn} is too long belong where the next run starts.
     */
    public long offsetOf(int place) {
        if (place == runs.bytes().length) {
            return end;
        }
        int found = Arrays.binarySearch(runs.places(), place);
        int run = found >= 0 ? found : -found - 2;
        long next = run + 1 < runs.offsets().length ? runs.offsets()[run + 1] : end;
        return Math.min(next, runs.offsets()[run] + place - runs.places()[run]);
    }

    /** Whether the offset is in an event that is sent, and not at its start. */
    public boolean isInsideEvent(long offset) {
        if (largeEvent != null) {
            return offset != largeEvent.start();
        }
        int wanted = placeOf(offset);
        int place = 0;
        while (place < wanted) {
            place += (int) new EventView(runs.bytes(), place, EventView.HEADER_BYTES).length();
        }
        return place != wanted;
    }

    /** The first transaction that cannot be filtered and ends after the offset; null if there is none here. */
    public @Nullable Stop stopFrom(long offset) {
        for (Stop stop : stops) {
            if (stop.end() > offset) {
                return stop;
            }
        }
        return null;
    }

    /** Whether a transaction, or an event outside any, ends at the offset. */
    public boolean endsTransactionAt(long offset) {
        return offset == lastPlan.end || Arrays.binarySearch(transactions.ends(), offset) >= 0;
    }

    /** The plan for the last of these bytes. Given to the next read, it saves that from finding its place again. */
    public Plan lastPlan() {
        return lastPlan;
    }

    /** Of the blocks that share a plan, the first counts it. */
    public long heapBytes() {
        return 512L
                + runs.bytes().length
                + 12L * runs.offsets().length
                + (long) HEAP_PER_TRANSACTION * transactions.starts().length
                + (lastPlan.start >= start ? lastPlan.heapBytes() : 0);
    }

    private static int lastAtOrBefore(long[] sorted, long offset) {
        int found = Arrays.binarySearch(sorted, offset);
        return found >= 0 ? found : -found - 2;
    }
}
