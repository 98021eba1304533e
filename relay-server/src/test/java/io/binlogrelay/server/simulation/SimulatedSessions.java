package io.binlogrelay.server.simulation;

import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Duration;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A relay's open dumps, which is all that retention asks of its connections. */
final class SimulatedSessions implements Sessions {
    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);

    /** @param closedNanos {@link Scheduler#NEVER} while it is open */
    private record Visit(Supplier<DumpStatus> dump, long acceptedNanos, long closedNanos) {}

    private final Scheduler scheduler;
    private final Map<Long, Supplier<DumpStatus>> dumps = new TreeMap<>();
    private final Map<Long, Visit> newestByServerId = new HashMap<>();

    SimulatedSessions(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    /** Lists the dump until its channel closes. */
    void add(long connectionId, long acceptedNanos, Channel channel, Supplier<DumpStatus> dump) {
        long serverId = dump.get().serverId();
        Visit open = new Visit(dump, acceptedNanos, Scheduler.NEVER);
        dumps.put(connectionId, dump);
        newestByServerId.put(serverId, open);
        channel.closeFuture().addListener(closed -> {
            dumps.remove(connectionId);
            if (dump.get().file().isEmpty()) {
                // It ended before the relay knew where it starts.
                newestByServerId.remove(serverId, open);
            } else {
                newestByServerId.replace(serverId, open, new Visit(dump, acceptedNanos, scheduler.nanoTime()));
            }
        });
    }

    /** The client's dump that is open, or that ended within {@code grace}. Null if none, or if it has moved since. */
    @Nullable
    DumpStatus recentDump(Reader client, Duration grace) {
        Visit visit = newestByServerId.get(client.serverId());
        return visit != null
                        && visit.acceptedNanos() > client.movedNanos()
                        && visit.closedNanos() > scheduler.nanoTime() - grace.toNanos()
                ? visit.dump().get()
                : null;
    }

    @Override
    public List<SessionStatus> list() {
        return dumps.keySet().stream().map(this::find).toList();
    }

    @Override
    public @Nullable SessionStatus find(long connectionId) {
        Supplier<DumpStatus> dump = dumps.get(connectionId);
        return dump == null
                ? null
                : new SessionStatus(
                        connectionId,
                        "repl",
                        ADDRESS,
                        "",
                        false,
                        null,
                        SessionStatus.Activity.DUMP,
                        Instant.EPOCH,
                        null,
                        dump.get());
    }

    @Override
    public void kill(long connectionId, boolean queryOnly) {
        throw new UnsupportedOperationException("no model sends KILL");
    }
}
