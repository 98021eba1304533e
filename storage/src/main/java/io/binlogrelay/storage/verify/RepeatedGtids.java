package io.binlogrelay.storage.verify;

import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileScanner;
import java.util.HashMap;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Objects;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/** Finds a GTID that one file holds twice, which no server writes. A run of consecutive GTIDs takes constant space. */
public final class RepeatedGtids implements FileScanner.BlockSink {
    private final String file;

    /** For each source, the first and the last number of each run. */
    private final Map<GtidSource, NavigableMap<Long, Long>> runs = new HashMap<>();

    private @Nullable Gtid first;
    private long firstStart;
    private long count;

    public RepeatedGtids(String file) {
        this.file = file;
    }

    @Override
    public void accept(Block block, byte[] bytes) {}

    @Override
    public void onTransaction(long start, TransactionHead head) {
        Gtid gtid = head.gtid();
        if (gtid != null && !add(gtid) && count++ == 0) {
            first = gtid;
            firstStart = start;
        }
    }

    /** One for the whole file, at the first repeat; null if there is none. */
    public @Nullable BinlogFault fault() {
        String more = count > 1 ? ", and so do " + (count - 1) + " later GTID(s)" : "";
        return first == null ? null : new BinlogFault(file, firstStart, first + " stands twice in this file" + more);
    }

    private boolean add(Gtid gtid) {
        long number = gtid.number();
        NavigableMap<Long, Long> own = runs.computeIfAbsent(gtid.source(), unused -> new TreeMap<>());
        Map.Entry<Long, Long> below = own.floorEntry(number);
        if (below != null && below.getValue() >= number) {
            return false;
        }
        long runStart = below != null && below.getValue() == number - 1 ? below.getKey() : number;
        own.put(runStart, Objects.requireNonNullElse(own.remove(number + 1), number));
        return true;
    }
}
