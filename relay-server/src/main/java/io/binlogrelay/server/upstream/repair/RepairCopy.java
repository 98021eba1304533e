package io.binlogrelay.server.upstream.repair;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpError;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import io.binlogrelay.server.upstream.ingest.SourceDump;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.Repairs;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/** Receives a damaged file again, from its start, and has the store put it in place. One thread only. */
public final class RepairCopy implements DumpSink {
    private final Repairs repairs;
    private final Segment segment;
    private final Repairer repairer;
    private final boolean onWriter;
    private @Nullable Repair repair;
    private boolean done;
    private volatile boolean fromMysql;

    /**
     * Any thread.
     *
     * @param onWriter whether the dump takes the stream's place. Otherwise it runs beside it, on the repair thread
     */
    RepairCopy(Repairs repairs, Segment segment, Repairer repairer, boolean onWriter) {
        this.repairs = repairs;
        this.segment = segment;
        this.repairer = repairer;
        this.onWriter = onWriter;
    }

    /** For the status and the log. Any thread. */
    public String purpose() {
        Segment.Damage damage = segment.damage();
        return "fetching a damaged file again: "
                + (damage == null ? segment : damage.fault().getMessage());
    }

    /** The dump that fills this copy. Any thread. */
    public SourceDump from(Origin origin) {
        fromMysql = !origin.viaRelay();
        return SourceDump.oneShot(new Position(origin.nameToAsk(segment.name()), Position.FIRST_OFFSET), null, this);
    }

    @Override
    public void onFile(Position start) throws IOException {
        if (repair == null) {
            repair = repairs.begin(segment);
        } else {
            install(start.file());
        }
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        try {
            requireNonNull(repair).append(bytes);
        } catch (BinlogFault e) {
            refused("the copy that arrived is broken too: " + e.getMessage());
        }
    }

    @Override
    public void onEventEnd(boolean ackWanted) throws IOException {
        if (requireNonNull(repair).hasAllBytes()) {
            install(null);
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) throws IOException {
        if (error == null && repair != null && repair.hasFirstSize()) {
            install(null);
        } else if (error == null) {
            // MySQL has a file after any closed one, so its dump ends inside that only for a KILL QUERY or a reset.
            boolean mayBeKilled = fromMysql && segment.next() != null;
            refused("the source's file is shorter", mayBeKilled ? Evidence.MAY_PASS : Evidence.MAY_BE_THE_LINK);
        } else if (DumpError.of(error) != DumpError.TEMPORARY) {
            refused("the source sent " + error);
        } else if (DumpError.isUnreadable(error)) {
            refused("the source sent " + error, Evidence.MAY_PASS);
        }
    }

    @Override
    public boolean isDone() {
        return done;
    }

    @Override
    public void close() throws IOException {
        if (repair != null) {
            repair.close();
        }
    }

    private void install(@Nullable String nextFile) throws IOException {
        Repair copy = requireNonNull(repair);
        try {
            OptionalLong digest = copy.check(nextFile);
            if (digest.isPresent() && !repairer.cameTwice(segment, digest.getAsLong())) {
                String why = "no checksum vouches for the copy, so it has to arrive twice in the same form";
                repairer.failed(segment, why);
                endWithout(why);
            } else if (!onWriter && segment.next() == null) {
                repair = null;
                repairs.leaveReady(copy);
            } else if (copy.install(nextFile)) {
                repairer.repaired(segment);
            }
            done = true;
        } catch (BinlogFault e) {
            refused(e.detail());
        }
    }

    private void refused(String why) {
        refused(why, Evidence.MAY_BE_THE_LINK);
    }

    private void refused(String why, Evidence evidence) {
        repairer.refused(segment, why, evidence);
        endWithout(why);
    }

    /** A session that was only for this copy fails, so that the status shows why and the next one waits a little. */
    private void endWithout(String why) {
        if (onWriter && segment.awaitsRepair()) {
            throw SyncFailure.unfit("the damaged file " + segment + " could not be fetched again: " + why);
        }
        done = true;
    }
}
