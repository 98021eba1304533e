package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.Wire;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;

/** MySQL's dump thread. By GTID set it picks the file and skips nothing: the relay stores none of such a dump. */
final class ModelDump implements Scheduler.Actor {
    private static final byte[] EOF = {(byte) 0xfe, 0, 0, 2, 0};

    private final Scheduler scheduler;
    private final ModelLog log;
    private final Connection connection;
    private final boolean blocking;
    private final boolean semiSync;
    private final long heartbeatNanos;
    private final Spell failing;
    private final Wire wire = new Wire();

    private ModelFile file;
    private int offset;
    private Checksum checksum = Checksum.NONE;
    private long sentNanos;
    private boolean ended;

    /** How many more events it sends if it was killed; else negative. */
    private int eventsLeft = -1;

    /** @param failing while that lasts, it cannot open a file */
    ModelDump(
            Scheduler scheduler,
            ModelLog log,
            Connection connection,
            DumpRequest request,
            Map<String, String> userVariables,
            Spell failing) {
        this.failing = failing;
        this.scheduler = scheduler;
        this.log = log;
        this.connection = connection;
        this.blocking = request.blocking();
        this.semiSync = userVariables.containsKey("rpl_semi_sync_replica");
        this.heartbeatNanos = Long.parseLong(userVariables.getOrDefault("source_heartbeat_period", "0"));
        scheduler.add(this);

        Stream<ModelFile> files = log.files().stream();
        Optional<ModelFile> first = request.gtids() != null
                ? files.filter(each ->
                                statesPreviousGtids(each) && request.gtids().containsAll(each.previous()))
                        .reduce((older, newer) -> newer)
                : files.filter(each -> request.file().isEmpty() || each.name().equals(request.file()))
                        .findFirst();
        if (request.gtids() != null && !request.gtids().containsAll(log.purged())) {
            refuse("Cannot replicate because the source purged required binary logs");
            return;
        }
        if (first.isEmpty()) {
            scheduler.count("asked for a purged file", request.file());
            refuse("Could not find first log file name in binary log index file");
            return;
        }
        int position = (int) request.position();
        if (position != first.get().size() && !first.get().events().containsKey(position)) {
            scheduler.require(
                    first.get().numbering() > 0,
                    () -> "a relay asked for " + first.get() + ":" + position + ", where no event starts");
            refuse(
                    position > first.get().size()
                            ? "Client requested source to start replication from position > file size"
                            : "bogus data in log event");
            return;
        }
        enter(first.get(), position);
    }

    void refuse(String message) {
        ByteBuf error = Unpooled.buffer();
        ServerError.general(1236, message).encode(error);
        finish(ByteBufUtil.getBytes(error));
    }

    /** KILL QUERY ends a dump as if the binlog ended there, even one that was to wait for more. */
    void kill() {
        eventsLeft = scheduler.random.nextInt(8);
    }

    void end() {
        ended = true;
        scheduler.remove(this);
    }

    @Override
    public long dueNanos() {
        if (connection.room() <= 0) {
            return Scheduler.NEVER;
        }
        boolean idle = blocking && file == log.active() && offset == file.size();
        return !idle ? 0 : heartbeatNanos == 0 ? Scheduler.NEVER : sentNanos + heartbeatNanos;
    }

    @Override
    public void step() {
        if (eventsLeft == 0 && scheduler.hasJustLeapt()) {
            // A kill on each side of a leap would look like an hour of them, and after that a relay rightly gives a
            // file up.
            eventsLeft = -1;
        }
        if (eventsLeft == 0) {
            scheduler.count(Fault.KILLED_DUMP, connection + " at " + file + ":" + offset);
            finish(EOF);
        } else if (offset < file.size()) {
            for (int left = scheduler.random.nextInt(1, 12);
                    left > 0 && offset < file.size() && eventsLeft != 0;
                    left--) {
                eventsLeft--;
                byte[] event = file.events().get(offset);
                offset += event.length;
                send(event, semiSync && file.transactions().stream().anyMatch(placed -> placed.end() == offset));
            }
        } else if (file != log.active()) {
            enter(log.after(file), 4);
        } else if (blocking) {
            send(ArtificialEvents.heartbeatV2(log.serverId(), new Position(file.name(), offset), checksum), false);
        } else {
            finish(EOF);
        }
    }

    private static boolean statesPreviousGtids(ModelFile file) {
        return file.events().floorEntry(file.headEnd() - 1).getValue()[4] == EventType.PREVIOUS_GTIDS;
    }

    private void enter(ModelFile next, int position) {
        if (failing.lasts()) {
            failing.strike(Fault.FAILED_DUMP, connection);
            refuse("Could not open log file");
            return;
        }
        file = next;
        offset = position;
        send(Draft.rotate(file.name(), position).withFlags(0x20).endingAt(0, log.serverId(), checksum), false);
        checksum = file.checksum();
        if (position > 4) {
            send(file.description(0).endingAt(0, log.serverId(), checksum), false);
        }
    }

    private void send(byte[] event, boolean ackWanted) {
        int[] prefix = semiSync ? new int[] {0, 0xef, ackWanted ? 1 : 0} : new int[] {0};
        connection.send(wire.event(event, prefix).take());
        sentNanos = scheduler.nanoTime();
    }

    private void finish(byte[] payload) {
        if (!ended) {
            connection.send(wire.payload(payload).take());
            connection.closeByServer();
            end();
        }
    }
}
