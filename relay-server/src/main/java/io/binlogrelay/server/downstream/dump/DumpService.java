package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.GtidStart;
import io.binlogrelay.server.downstream.dump.start.PositionStart;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.BinlogStore;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.NetUtil;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Starts dump sessions, and keeps one live session per peer. Thread-safe. */
public final class DumpService implements Dumps {
    public record Settings(
            long serverId,
            RelayConfig.MidTransaction midTransaction,
            Duration parkTimeout,
            long cacheBytes,
            InstantSource clock) {}

    private final Shared shared;
    private final Consumer<DumpStatus> onEnd;
    private final AtomicLong lastId = new AtomicLong();
    private final Map<EventLoop, DumpScheduler> lanes = new ConcurrentHashMap<>();
    private final Map<String, DumpSession> byIdentity = new ConcurrentHashMap<>();

    /**
     * @param disk runs reads of the store
     * @param sourceEnd the source's latest report, timed by the event loops' ticker
     * @param onEnd gets each session's last status, on its event loop
     */
    public DumpService(
            Settings settings,
            BinlogStore store,
            Executor disk,
            Supplier<@Nullable SourceEnd> sourceEnd,
            Consumer<DumpStatus> onEnd,
            Counters counters,
            OperatorLog operatorLog) {
        this.onEnd = onEnd;
        this.shared = new Shared(
                settings,
                store,
                new ChunkCache(store.reader(), disk, settings.cacheBytes(), counters),
                new GtidStart(store.reader()),
                new PositionStart(store.reader(), settings.midTransaction()),
                disk,
                new StartSearchQueue(disk),
                sourceEnd,
                counters,
                operatorLog,
                new AtomicLong());
        store.onChange(() -> lanes.values().forEach(DumpScheduler::onStoreChange));
    }

    @Override
    public Running start(Channel channel, Caller caller, String program, SqlSession sql, DumpRequest request) {
        String address = NetUtil.toSocketAddressString(caller.address());
        return start(
                channel,
                new DumpCaller(
                        caller.connectionId(),
                        caller.account().login().user(),
                        address,
                        program,
                        sql::userVariable,
                        sql.netWriteTimeout()),
                request);
    }

    /**
     * On the channel's event loop. From here on the session alone writes to the channel: ready-framed packets, with ids
     * from 1. It closes the channel when it ends.
     */
    public DumpSession start(Channel channel, DumpCaller client, DumpRequest request) {
        DumpPeer peer = DumpPeer.of(client, request);
        DumpScheduler lane = lanes.computeIfAbsent(channel.eventLoop(), DumpScheduler::new);
        DumpSession session = new DumpSession(lastId.incrementAndGet(), shared, lane, channel, peer);
        shared.counters().increment(Counter.DUMPS);
        String identity = peer.identity();
        boolean current = identity == null || takeOver(identity, session);
        channel.closeFuture().addListener(closed -> {
            if (identity != null) {
                byIdentity.remove(identity, session);
            }
            onEnd.accept(session.status());
        });
        if (current) {
            session.begin();
        } else {
            session.drop("it has since connected again");
        }
        return session;
    }

    /** False if the identity stays with another session. */
    private boolean takeOver(String identity, DumpSession session) {
        DumpSession other;
        synchronized (byIdentity) {
            other = byIdentity.get(identity);
            if (other != null && !other.hasEnded() && session.peer().hasLeftFor(other.peer())) {
                return false;
            }
            byIdentity.put(identity, session);
        }
        fence(other, session.peer());
        return true;
    }

    private void fence(@Nullable DumpSession older, DumpPeer newer) {
        if (older != null && !older.hasEnded()) {
            shared.counters().increment(Counter.FENCED_DUMPS);
            shared.operatorLog()
                    .warn("%s replaces %s. If these are two clients, give each its own server_uuid and server_id"
                            .formatted(newer, older.peer()));
            older.fence();
        }
    }
}
