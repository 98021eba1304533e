package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.storage.index.Block;
import java.io.ByteArrayOutputStream;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/** Collects the parts of a {@link FilteredBlock}, in the file's order. */
final class BlockBuilder {
    private final ByteArrayOutputStream bytes = new ByteArrayOutputStream(1024);
    private final LongStream.Builder runOffsets = LongStream.builder();
    private final IntStream.Builder runPlaces = IntStream.builder();
    private final LongStream.Builder starts = LongStream.builder();
    private final LongStream.Builder seconds = LongStream.builder();
    private final List<@Nullable Gtid> gtids = new ArrayList<>();
    private final List<Stop> stops = new ArrayList<>();
    private long runEnd = -1;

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
            runPlaces.add(bytes.size());
        }
        bytes.write(event.bytes(), event.start(), event.available());
        runEnd = offset + event.available();
    }

    FilteredBlock build(long start, long end, Block block, Plan lastPlan) {
        var runs = new FilteredBlock.Runs(
                bytes.toByteArray(),
                runOffsets.build().toArray(),
                runPlaces.add(bytes.size()).build().toArray());
        var transactions = new FilteredBlock.Transactions(
                starts.build().toArray(),
                gtids.toArray(new Gtid[0]),
                seconds.build().toArray());
        return new FilteredBlock(start, end, block.summary(), runs, transactions, List.copyOf(stops), null, lastPlan);
    }
}
