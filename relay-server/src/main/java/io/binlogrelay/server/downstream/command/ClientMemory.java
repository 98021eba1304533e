package io.binlogrelay.server.downstream.command;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.SharedGtidSets;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.limits.ClientLimits;
import io.binlogrelay.server.limits.MemoryBudget;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.netty.channel.Channel;

/** Holds the memory whose size logged-in clients choose within the {@link ClientLimits}. Thread-safe. */
final class ClientMemory {
    private final SharedGtidSets gtidSets;
    private final MemoryBudget commands;
    private final Counters counters;
    private final OperatorLog operatorLog;

    ClientMemory(ClientLimits limits, Counters counters, OperatorLog operatorLog) {
        this.gtidSets = new SharedGtidSets(limits.gtidSetBytes());
        this.commands = new MemoryBudget(limits.commandBytes());
        this.counters = counters;
        this.operatorLog = operatorLog;
    }

    /**
     * Returns an equal request, whose GTID set is shared with other clients until the channel closes.
     *
     * @throws ServerErrorException with error 1040 if the set does not fit
     */
    DumpRequest keep(DumpRequest request, Channel channel) {
        if (request.gtids() == null) {
            return request;
        }
        GtidSet shared = gtidSets.acquire(request.gtids());
        if (shared == null) {
            throw new ServerErrorException(turnAway("GTID sets"));
        }
        channel.closeFuture().addListener(closed -> gtidSets.release(shared));
        return new DumpRequest(request.flags(), request.serverId(), request.file(), request.position(), shared);
    }

    /** For one connection's unfinished commands, unread replies and variables. */
    MemoryBudget.Share newShare() {
        return commands.newShare();
    }

    /** Counts and logs a client whose share cannot grow, and returns its error. */
    ServerError noRoomForCommands() {
        return turnAway("commands, replies and variables");
    }

    private ServerError turnAway(String what) {
        String cause = "memory for clients' " + what + " is used up";
        counters.increment(Counter.REJECTED_CONNECTIONS);
        operatorLog.warn(
                ClientEvent.TURNED_AWAY,
                cause,
                "Turning clients away with error 1040, because the " + cause + "; if they are real, raise "
                        + ClientLimits.HEAP);
        return ServerError.tooManyConnections("Too many connections: the relay's " + cause + "; try again later");
    }
}
