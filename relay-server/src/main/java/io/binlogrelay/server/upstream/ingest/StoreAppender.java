package io.binlogrelay.server.upstream.ingest;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.trysync.ResumeProof;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Appends a lasting dump to the store, once its {@link ResumeProof} has shown that it belongs there. */
public final class StoreAppender implements DumpSink {
    /** Called on the writer thread. */
    public interface Listener {
        void onStreaming();

        /** The source began a file. Settings that matter to clients, such as gtid_mode, change only with one. */
        void onNewFile(String name);

        void onProgress(IngestProgress progress);

        void onSourceEnd(SourceEnd end);
    }

    private static final Pattern OTHER_GTID_MODE = Pattern.compile("Cannot replicate (anonymous |GTID-)transaction");

    private final Upstream upstream;
    private final StoreWriter writer;
    private final Source source;
    private final Origin origin;
    private final ResumeProof opening;
    private final Listener listener;
    private final LagMeter lag;

    private @Nullable String file;
    private boolean streaming;
    private boolean ackOwed;
    private boolean reachedSourceEnd;
    private long ingestedBytes;
    private @Nullable TrySyncOutcome result;

    public StoreAppender(Upstream upstream, Source source, Origin origin, ResumeProof opening, Listener listener) {
        this.upstream = upstream;
        this.writer = upstream.store().writer();
        this.source = source;
        this.origin = origin;
        this.opening = opening;
        this.listener = listener;
        this.lag = new LagMeter(upstream, source.facts(), origin);
    }

    @Override
    public void onFile(Position start) throws IOException {
        if (file == null) {
            opening.onFirstFile(start);
        } else if (start.file().equals(file) && start.offset() >= Position.WRAP) {
            // Stands in for a heartbeat, whose offset would not fit.
            return;
        } else if (!streaming) {
            throw opening.cutShort();
        } else {
            requireFileClosed();
            writer.beginFile(start.file(), true);
            listener.onNewFile(start.file());
        }
        file = start.file();
        lag.onEvent();
    }

    @Override
    public void onDescription(FormatDescription description) throws IOException {
        if (streaming) {
            onBytes(ByteBuffer.wrap(description.asStored()));
        } else {
            opening.onDescription(description);
        }
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        if (streaming) {
            ingestedBytes += bytes.remaining();
            append(bytes);
        } else {
            opening.onBytes(bytes);
        }
    }

    @Override
    public void onEventEnd(boolean ackWanted) throws IOException {
        if (!streaming && opening.isComplete()) {
            saveSource();
            streaming = true;
            listener.onStreaming();
        }
        // A request among the repeated bytes is answered as well, once they are proven.
        ackOwed |= ackWanted;
        lag.onEvent();
    }

    @Override
    public void onHeartbeat(long arrivedNanos) {
        if (streaming) {
            reachedSourceEnd = true;
            lag.onHeartbeat(arrivedNanos);
        } else if (!origin.viaRelay() && file != null) {
            // MySQL sends these only at the end of its log; a relay also while it waits for its disk.
            throw opening.cutShort();
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) throws IOException {
        if (streaming
                && error != null
                && OTHER_GTID_MODE.matcher(error.message()).lookingAt()) {
            throw otherGtidMode(error);
        }
        if (!streaming && EventClassifier.isRefusal(error)) {
            result = opening.onRefusal(requireNonNull(error));
        } else if (streaming && error == null && origin.viaRelay()) {
            // The end of a generation; the next handshake shows its successor.
            result = TrySyncOutcome.NONE;
        }
    }

    @Override
    public void flush(long arrivedNanos, boolean semiSync, boolean syncDue) throws IOException {
        if (!streaming) {
            return;
        }
        writer.publish();
        upstream.counters().add(Counter.INGESTED_BYTES, ingestedBytes);
        ingestedBytes = 0;
        if (ackOwed) {
            Position durable = sync();
            ackOwed = false;
            source.connection().acknowledge(durable.file(), durable.offset());
            upstream.counters().increment(Counter.SEMI_SYNC_ACKS);
        } else if (syncDue) {
            sync();
        }
        listener.onProgress(lag.progress(arrivedNanos, semiSync));
        SourceEnd end = lag.takeSourceEnd();
        if (end != null) {
            listener.onSourceEnd(end);
        }
    }

    @Override
    public @Nullable TrySyncOutcome result() {
        return result;
    }

    /** A fault between transactions has no GTID of its own, so every fault names those that came before it. */
    private void append(ByteBuffer bytes) throws IOException {
        try {
            writer.append(bytes);
        } catch (BinlogFault e) {
            writer.publish();
            GtidSet sound = upstream.store().view().executed();
            throw sound.isEmpty() ? e : new BinlogFault(e.file(), e.offset(), e.detail() + ", after GTIDs " + sound);
        }
    }

    /**
     * A file that the source closes under an open dump ends in a Rotate. If it does not, the binlog was reset, and the
     * dump has gone from the deleted file to the successor of its namesake. The next attempt's proof shows that.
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
        Segment active = upstream.store().view().active();
        if (upstream.store().reader().index(active).ending().rotatesTo() == null) {
            throw SyncFailure.linkLost("the source left " + active + " without closing it");
        }
    }

    /**
     * MySQL does not send what it logged under the opposite gtid_mode. The store then ends where GTIDs do not cover all,
     * and must not say ON, or a failover would skip those transactions.
     */
    private SyncFailure otherGtidMode(ServerError error) throws IOException {
        Generation generation = upstream.store().view().active().generation();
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
        long began = upstream.nanoTime();
        Position durable = writer.sync();
        upstream.counters().increment(Counter.FSYNCS);
        upstream.counters().add(Counter.FSYNC_NANOS, upstream.nanoTime() - began);
        return durable;
    }

    /** Only now: before the proof, what the source has purged might be what the relay has missed. */
    private void saveSource() throws IOException {
        Segment active = upstream.store().view().active();
        Manifest saved = active.generation().manifest();
        Manifest now = origin.manifest();
        GtidSet logged = upstream.store().reader().index(active).logged();
        GtidSet unlogged = saved.unlogged().union(now.unlogged().minus(logged));
        writer.saveSource(
                new Manifest(saved.uuid(), now.serverId(), now.version(), unlogged, saved.handover()),
                source.facts().variables());
    }
}
