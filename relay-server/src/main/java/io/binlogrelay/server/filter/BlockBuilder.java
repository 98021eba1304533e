package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.index.Block;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Collects the parts of a {@link FilteredBlock}, in the file's order. */
final class BlockBuilder {
    private final LongStream.Builder ends = LongStream.builder();
    private final LongStream.Builder runOffsets = LongStream.builder();
    private final IntStream.Builder runPlaces = IntStream.builder();
    private final LongStream.Builder starts = LongStream.builder();
    private final LongStream.Builder seconds = LongStream.builder();
    private final List<@Nullable Gtid> gtids = new ArrayList<>();
    private final List<Stop> stops = new ArrayList<>();
    private byte[] bytes;
    private int size;
    private long runEnd = -1;

    BlockBuilder(int expectedBytes) {
        bytes = new byte[expectedBytes];
    }

    /** Of a transaction, or of an event outside any. */
    void end(long offset) {
        ends.add(offset);
    }

    void transaction(Plan plan, long timestamp) {
        starts.add(plan.start);
        gtids.add(plan.gtid);
        seconds.add(timestamp);
    }

    void stop(Stop stop) {
        stops.add(stop);
    }

    /** @param event whole */
    void event(long offset, EventView event) {
        if (offset != runEnd) {
            runOffsets.add(offset);
            runPlaces.add(size);
        }
        append(event);
        runEnd = offset + event.available();
    }

    /** Adds to the last run an event that has no place of its own. That run may then be longer than its range of the file. */
    void append(EventView event) {
        if (size + event.available() > bytes.length) {
            bytes = Arrays.copyOf(bytes, 2 * (size + event.available()));
        }
        System.arraycopy(event.bytes(), event.start(), bytes, size, event.available());
        size += event.available();
        runEnd = -1;
    }

    FilteredBlock build(long start, long end, Block block, Plan lastPlan) {
        var runs = new FilteredBlock.Runs(
                Arrays.copyOf(bytes, size),
                runOffsets.build().toArray(),
                runPlaces.add(size).build().toArray());
        var transactions = new FilteredBlock.Transactions(
                starts.build().toArray(),
                gtids.toArray(new Gtid[0]),
                seconds.build().toArray(),
                ends.build().toArray());
        return new FilteredBlock(start, end, block.summary(), runs, transactions, List.copyOf(stops), null, lastPlan);
    }
}
