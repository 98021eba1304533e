package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Appends the streaming dump to the store, shows it to readers, syncs it, and acknowledges it to a semi-sync source. It
 * takes over with {@link #begin}, once TrySync has proved that the dump continues the store. Writer thread only.
 */
public final class StoreAppender implements DumpSink {
    /** Called on the writer thread. */
    public interface Listener {
        void onStreaming();

        /** The source has begun a file, which no client can see yet. */
        void onNewFile(String name);

        void onProgress(IngestProgress progress);

        void onSourceEnd(SourceEnd end);
    }

    private final BinlogStore store;
    private final StoreWriter writer;
    private final Source source;
    private final Origin origin;
    private final LagMeter lag;
    private final SyncerThreads threads;
    private final Counters counters;
    private final Listener listener;
    private final AwaitedGtids awaited;

    /** The file that the source last named. */
    private String file = "";

    private boolean ackOwed;
    private boolean reachedSourceEnd;
    private boolean generationEnded;
    private long ingestedBytes;

    public StoreAppender(
            BinlogStore store,
            Source source,
            Origin origin,
            LagMeter lag,
            SyncerThreads threads,
            Counters counters,
            Listener listener) {
        this.store = store;
        this.writer = store.writer();
        this.source = source;
        this.origin = origin;
        this.lag = lag;
        this.threads = threads;
        this.counters = counters;
        this.listener = listener;
        this.awaited = new AwaitedGtids(store, source.facts());
    }

    /**
     * Saves what the source says of itself. That has to wait for the proof: before it, the GTIDs that the source has
     * purged might be ones that the relay has missed.
     *
     * @param ackWanted whether the source asked to have one of the proof's events acknowledged
     */
    public void begin(boolean ackWanted) throws IOException {
        assert threads.inWriter();
        writer.saveSource(awaited.atStart(origin), source.facts().variables());
        if (!origin.viaRelay()) {
            writer.checkHeadsWith(new OmissionCheck(store));
        }
        file = store.view().active().name();
        ackOwed = ackWanted;
        listener.onStreaming();
    }

    @Override
    public void onFile(Position start) throws IOException {
        requireFileClosed();
        writer.beginFile(start.file(), true);
        listener.onNewFile(start.file());
        file = start.file();
        lag.onEvent();
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        ingestedBytes += bytes.remaining();
        try {
            writer.append(bytes);
        } catch (BinlogFault e) {
            // A fault between transactions has no GTID of its own, so every fault names those that came before it.
            writer.publish();
            GtidSet sound = store.view().executed();
            throw sound.isEmpty() || e.isPastLimit()
                    ? e
                    : new BinlogFault(e.file(), e.offset(), e.detail() + ", after GTIDs " + sound);
        }
    }

    @Override
    public void onEventEnd(boolean ackWanted) {
        ackOwed |= ackWanted;
        lag.onEvent();
    }

    @Override
    public void onHeartbeat(long arrivedNanos) {
        reachedSourceEnd = true;
        lag.onHeartbeat(arrivedNanos);
    }

    @Override
    public void onEnd(@Nullable ServerError error) throws IOException {
        if (error != null && DumpError.of(error) == DumpError.OTHER_GTID_MODE) {
            throw otherGtidMode(error);
        }
        // A parent relay ends the dump where a generation ends. The next session's probe finds the next generation.
        generationEnded = error == null && origin.viaRelay();
        if (generationEnded) {
            writer.endFile();
        }
    }

    @Override
    public void flush(long arrivedNanos, boolean semiSync, boolean syncDue) throws IOException {
        assert threads.inWriter();
        writer.publish();
        counters.add(Counter.INGESTED_BYTES, ingestedBytes);
        ingestedBytes = 0;
        if (ackOwed) {
            // An acknowledgement lets the source report the commit, so the disk comes first.
            Position durable = sync();
            ackOwed = false;
            source.connection().acknowledge(durable.file(), durable.offset());
            counters.increment(Counter.SEMI_SYNC_ACKS);
        } else if (syncDue) {
            sync();
        }
        awaited.check(reachedSourceEnd);
        listener.onProgress(lag.progress(arrivedNanos, semiSync));
        SourceEnd end = lag.takeSourceEnd();
        if (end != null) {
            listener.onSourceEnd(end);
        }
    }

    @Override
    public boolean isDone() {
        return generationEnded;
    }

    /**
     * A file that the source closes under an open dump ends in a Rotate. If it does not, the source's binlog was reset:
     * the dump was still reading the deleted binlog.000007, say, and has now gone on to the binlog.000008 of the new
     * history. The next session's proof shows that, and halts.
     */
    private void requireFileClosed() throws IOException {
        List<Position> listed = source.facts().files();
        boolean closedEarlier = listed.isEmpty()
                ? !reachedSourceEnd
                : listed.subList(0, listed.size() - 1).stream()
                        .anyMatch(each -> each.file().equals(file));
        if (origin.viaRelay() || closedEarlier) {
            return;
        }
        writer.publish();
        Segment active = store.view().active();
        if (store.reader().index(active).ending().rotatesTo() == null) {
            throw SyncFailure.linkLost("the source left " + active + " without closing it");
        }
    }

    /**
     * MySQL does not send what it logged under the opposite gtid_mode. So the store ends at a place where not every
     * transaction has a GTID. Its saved gtid_mode must not say ON, or a failover would skip those transactions.
     */
    private SyncFailure otherGtidMode(ServerError error) throws IOException {
        Generation generation = store.view().active().generation();
        Map<String, String> variables = new HashMap<>(generation.variables());
        variables.replace("gtid_mode", "ON", "ON_PERMISSIVE");
        writer.saveSource(generation.manifest(), variables);
        return SyncFailure.unusable(
                "the source will not send what it logged under another gtid_mode (" + error.message()
                        + "). Set its gtid_mode to ON_PERMISSIVE or OFF_PERMISSIVE until the relay has caught up, and run"
                        + " START REPLICA; or begin with an empty data folder and a later source.start_at");
    }

    private Position sync() throws IOException {
        if (writer.isDurable()) {
            return writer.sync();
        }
        long began = threads.nanoTime();
        Position durable = writer.sync();
        counters.increment(Counter.FSYNCS);
        counters.add(Counter.FSYNC_NANOS, threads.nanoTime() - began);
        return durable;
    }
}
