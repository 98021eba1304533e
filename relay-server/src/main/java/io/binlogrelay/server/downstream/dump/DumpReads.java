package io.binlogrelay.server.downstream.dump;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.chunk.Chunks;
import io.binlogrelay.server.downstream.dump.filtered.FilteredBlocks;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.GenerationCrossing;
import io.binlogrelay.server.downstream.dump.start.GtidStart;
import io.binlogrelay.server.downstream.dump.start.PositionStart;
import io.binlogrelay.server.downstream.dump.start.StartDecision;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.threads.DiskJob;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * How dumps read the store. No method waits: each answers from memory, or returns a future that a disk thread
 * completes. Thread-safe.
 */
final class DumpReads {
    private final BinlogStore store;
    private final SegmentReader reader;
    private final Chunks chunks;
    private final FilteredBlocks filtered;
    private final Arrivals arrivals;
    private final Executor disk;
    private final StartSearchQueue searches;
    private final GtidStart gtidStart;
    private final PositionStart positionStart;
    private final GenerationCrossing crossing;

    DumpReads(
            BinlogStore store,
            Chunks chunks,
            FilteredBlocks filtered,
            Arrivals arrivals,
            Executor disk,
            RelayConfig.MidTransaction mode) {
        this.store = store;
        this.reader = store.reader();
        this.chunks = chunks;
        this.filtered = filtered;
        this.arrivals = arrivals;
        this.disk = disk;
        this.searches = new StartSearchQueue(disk);
        this.gtidStart = new GtidStart(reader);
        this.positionStart = new PositionStart(reader, mode);
        this.crossing = new GenerationCrossing(reader);
    }

    StoreView view() {
        return store.view();
    }

    boolean mayHaveEarlierFiles() {
        return store.mayHaveEarlierFiles();
    }

    Chunks chunks() {
        return chunks;
    }

    Arrivals arrivals() {
        return arrivals;
    }

    FilteredBlocks filtered() {
        return filtered;
    }

    @Nullable
    FileIndex indexInMemory(Segment file) {
        return reader.indexInMemory(file);
    }

    CompletableFuture<FileIndex> loadIndex(Segment file) {
        return DiskJob.submit(disk, () -> reader.index(file));
    }

    /** Fails, and has the file marked as damaged, if its bytes stop at the offset although more should follow. */
    CompletableFuture<FileIndex> loadIndexBeyond(Segment file, long offset) {
        return DiskJob.submit(disk, () -> {
            FileIndex index = reader.index(file);
            if (offset >= index.end()) {
                reader.read(file, index, offset);
            }
            return index;
        });
    }

    /** Reads the block that holds the offset, only to see that it is sound. The result is the block's end. */
    CompletableFuture<Long> checkBlock(Segment file, FileIndex index, long offset) {
        return DiskJob.submit(
                disk, () -> reader.read(file, index, offset).block().end());
    }

    /** The result is empty if the session was fenced before the search had its turn. */
    CompletableFuture<Optional<StartDecision>> findStart(
            SessionId id, DumpPeer peer, StoreView view, Consumer<Segment> chosen) {
        DumpRequest request = peer.request();
        return GtidStart.answers(request)
                ? searches.submit(id, () -> gtidStart.find(view, requireNonNull(request.gtids()), chosen))
                : searches.submit(
                        id,
                        () -> positionStart.findBriefly(view, peer, chosen),
                        () -> positionStart.find(view, peer, chosen));
    }

    CompletableFuture<StartDecision> crossByGtid(Segment last, Segment next, ClientGtids has) {
        return DiskJob.submit(
                disk, () -> crossing.byGtid(last, next, has.asked().union(has.inherited())));
    }

    CompletableFuture<StartDecision> crossByPosition(Segment last, Segment next, boolean startedThere) {
        return DiskJob.submit(disk, () -> crossing.byPosition(last, next, startedThere));
    }
}
