package io.binlogrelay.server.simulation;

import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.netty.channel.Channel;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** A relay's open dumps, which is all that retention asks of its connections. */
final class SimulatedSessions implements Sessions {
    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);

    private final Map<Long, Supplier<DumpStatus>> dumps = new TreeMap<>();

    /** Lists the dump until its channel closes. */
    void add(long connectionId, Channel channel, Supplier<DumpStatus> dump) {
        dumps.put(connectionId, dump);
        channel.closeFuture().addListener(closed -> dumps.remove(connectionId));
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
