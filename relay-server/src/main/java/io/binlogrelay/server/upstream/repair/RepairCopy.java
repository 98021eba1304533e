package io.binlogrelay.server.upstream.repair;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.ingest.DumpError;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import io.binlogrelay.server.upstream.ingest.SourceDump;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Receives a damaged file again, from its start, and has the store put it in place. Writer thread only. */
public final class RepairCopy implements DumpSink {
    private final StoreWriter writer;
    private final Segment segment;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private @Nullable Repair repair;
    private boolean done;

    /** Any thread. */
    public RepairCopy(StoreWriter writer, Segment segment, Counters counters, OperatorLog operatorLog) {
        this.writer = writer;
        this.segment = segment;
        this.counters = counters;
        this.operatorLog = operatorLog;
    }

    /** For the status and the log. Any thread. */
    public String purpose() {
        Segment.Damage damage = segment.damage();
        return "fetching a damaged file again: "
                + (damage == null ? segment : damage.fault().getMessage());
    }

    /** The dump that fills this copy. Any thread. */
    public SourceDump from(Origin origin) {
        return SourceDump.oneShot(new Position(origin.nameToAsk(segment.name()), Position.FIRST_OFFSET), null, this);
    }

    /** Marks the file as lost, so that the clients that wait for it are refused. */
    void giveUp(String why) {
        done = true;
        Segment.Damage damage = segment.damage();
        if (damage != null && segment.awaitsRepair()) {
            writer.giveUp(segment);
            operatorLog.error(
                    ("%s. It cannot be fetched again: %s. Clients that need it are refused. Stop the relay and"
                                    + " copy the file in from a backup, or purge past it with PURGE BINARY LOGS TO")
                            .formatted(damage.fault().getMessage(), why));
        }
    }

    @Override
    public void onFile(Position start) throws IOException {
        if (repair == null) {
            repair = writer.repair(segment);
        } else {
            install(start.file());
        }
    }

    @Override
    public void onBytes(ByteBuffer bytes) throws IOException {
        try {
            requireNonNull(repair).append(bytes);
        } catch (BinlogFault e) {
            giveUp("the source's copy is broken too: " + e.getMessage());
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
        if (error == null) {
            giveUp("the source's file is shorter");
        } else if (DumpError.of(error) != DumpError.TEMPORARY) {
            giveUp("the source sent " + error);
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
        try {
            requireNonNull(repair).install(nextFile);
        } catch (BinlogFault e) {
            giveUp(e.detail());
            return;
        }
        done = true;
        counters.increment(Counter.REPAIRS);
        operatorLog.info("Fetched " + segment + " again from the source; it is whole");
    }
}
