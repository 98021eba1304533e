package io.binlogrelay.server.upstream.repair;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import io.binlogrelay.server.upstream.ingest.EventClassifier;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.trysync.DumpPlan;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Fetches a damaged file again, from its start. */
public final class RepairCopy implements DumpSink {
    private final Upstream upstream;
    private final Segment segment;
    private @Nullable Repair repair;
    private boolean done;

    private RepairCopy(Upstream upstream, Segment segment) {
        this.upstream = upstream;
        this.segment = segment;
    }

    public static DumpPlan plan(Upstream upstream, Origin origin, Segment segment) {
        Segment.Damage damage = segment.damage();
        return DumpPlan.errand(
                "fetching a damaged file again: "
                        + (damage == null ? segment : damage.fault().getMessage()),
                new Position(origin.nameToAsk(segment.name()), Position.FIRST_OFFSET),
                new RepairCopy(upstream, segment));
    }

    /** Lets the file's readers stop waiting. Writer thread only. */
    static void giveUp(Upstream upstream, Segment segment, String why) {
        Segment.Damage damage = segment.damage();
        if (damage != null && !damage.lost()) {
            upstream.store().writer().giveUp(segment);
            upstream.operatorLog()
                    .error(("%s. It cannot be fetched again: %s. Clients that need it are refused. Stop the relay and"
                                    + " copy the file in from a backup, or purge past it with PURGE BINARY LOGS TO")
                            .formatted(damage.fault().getMessage(), why));
        }
    }

    @Override
    public void onFile(Position start) throws IOException {
        if (repair == null) {
            repair = upstream.store().writer().repair(segment);
        } else {
            install(start.file());
        }
    }

    @Override
    public void onDescription(FormatDescription description) throws IOException {
        onBytes(ByteBuffer.wrap(description.asStored()));
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        try {
            requireNonNull(repair).append(bytes);
        } catch (BinlogFault e) {
            fail("the source's copy is broken too: " + e.getMessage());
        }
    }

    @Override
    public void onEventEnd(boolean ackWanted) throws IOException {
        if (requireNonNull(repair).hasAllBytes()) {
            install(null);
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) {
        if (error == null || EventClassifier.isRefusal(error)) {
            fail(error == null ? "the source's file is shorter" : "the source sent " + error);
        }
    }

    @Override
    public @Nullable TrySyncOutcome result() {
        return done ? TrySyncOutcome.NONE : null;
    }

    @Override
    public void close() throws IOException {
        if (repair != null) {
            repair.close();
        }
    }

    private void install(@Nullable String nextFile) throws IOException {
        try {
            requireNonNull(repair).install(nextFile);
        } catch (BinlogFault e) {
            fail(e.detail());
            return;
        }
        done = true;
        upstream.counters().increment(Counter.REPAIRS);
        upstream.operatorLog().info("Fetched " + segment + " again from the source; it is whole");
    }

    private void fail(String why) {
        done = true;
        giveUp(upstream, segment, why);
    }
}
