package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.downstream.dump.chunk.Chunks;
import io.binlogrelay.server.downstream.dump.filtered.FilteredBlocks;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.netty.channel.Channel;
import io.netty.channel.EventLoop;
import io.netty.util.NetUtil;
import java.time.Duration;
import java.time.InstantSource;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Starts dump sessions, and holds what they share. Thread-safe. */
public final class DumpService implements Dumps {
    /**
     * @param directBytes how much direct memory the process may have
     * @param maxOpenFiles how many dumps at a time may keep a file open
     */
    public record Settings(
            long serverId,
            RelayConfig.MidTransaction midTransaction,
            Duration parkTimeout,
            long cacheBytes,
            long directBytes,
            int maxOpenFiles,
            InstantSource clock) {}

    private final Settings settings;
    private final DumpReads reads;
    private final AccessByUser access;
    private final Supplier<@Nullable SourceEnd> sourceEnd;
    private final BooleanSupplier settingsAreCurrent;
    private final Consumer<DumpStatus> onEnd;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final PeerFences fences = new PeerFences();
    private final AtomicLong stalledBytes = new AtomicLong();
    private final Map<EventLoop, DumpScheduler> schedulers = new ConcurrentHashMap<>();

    /**
     * @param disk runs reads of the store
     * @param filter has {@link FilteredBlocks#THREADS} threads
     * @param patient runs those that may wait for the archive's bucket
     * @param sourceEnd the source's latest report of its own end. Its time must come from the same ticker as the event
     *     loops'
     * @param onEnd gets each session's last status, on its event loop
     */
    public DumpService(
            Settings settings,
            BinlogStore store,
            Executor disk,
            Executor filter,
            Executor patient,
            AccessByUser access,
            Supplier<@Nullable SourceEnd> sourceEnd,
            BooleanSupplier settingsAreCurrent,
            Consumer<DumpStatus> onEnd,
            Counters counters,
            OperatorLog operatorLog) {
        Chunks chunks = new Chunks(
                store.reader(),
                disk,
                settings.cacheBytes(),
                settings.directBytes(),
                settings.maxOpenFiles(),
                settings.clock(),
                counters);
        this.settings = settings;
        this.access = access;
        FilteredBlocks filtered = new FilteredBlocks(store, filter, patient, settings.cacheBytes(), counters);
        Arrivals arrivals = new Arrivals(store::view, settings.clock());
        this.reads = new DumpReads(store, chunks, filtered, arrivals, disk, settings.midTransaction());
        this.sourceEnd = sourceEnd;
        this.settingsAreCurrent = settingsAreCurrent;
        this.onEnd = onEnd;
        this.counters = counters;
        this.operatorLog = operatorLog;
        store.onChange(() -> schedulers.values().forEach(DumpScheduler::onStoreChange));
        store.onChange(arrivals::storeChanged);
    }

    @Override
    public Running start(
            Channel channel, Caller caller, ConsumerName name, String program, SqlSession sql, DumpRequest request) {
        String address = NetUtil.toSocketAddressString(caller.address());
        return start(
                channel,
                new DumpCaller(
                        caller.connectionId(),
                        caller.account().login().user(),
                        address,
                        name,
                        program,
                        sql::userVariable,
                        sql.netWriteTimeout(),
                        caller.audit(),
                        caller.account().access()),
                request);
    }

    /**
     * Call on the channel's event loop. From here on only the session writes to the channel: framed packets, with
     * sequence ids from 1. It closes the channel when it ends.
     */
    public DumpSession start(Channel channel, DumpCaller caller, DumpRequest request) {
        assert channel.eventLoop().inEventLoop();
        DumpScheduler scheduler =
                schedulers.computeIfAbsent(channel.eventLoop(), loop -> new DumpScheduler(loop, settings.clock()));
        // Only now, so that a reload either shows here or finds the scheduler.
        DumpPeer peer = DumpPeer.of(caller.with(currentAccess(caller)), request);
        DumpWriter writer = new DumpWriter(channel, peer, settings.serverId(), wantsHeartbeatV2(request), counters);
        StallBudget stall = new StallBudget(stalledBytes, settings.directBytes());
        Parking parking =
                new Parking(peer, reads, sourceEnd, settingsAreCurrent, settings.parkTimeout(), scheduler.nanoTime());
        counters.increment(Counter.DUMPS);
        PeerFences.Admitted admitted = fences.admit(
                peer, id -> new DumpSession(id, peer, scheduler, reads, writer, stall, parking, counters, operatorLog));
        DumpSession session = admitted.session();
        DumpSession replaced = admitted.replaced();
        if (replaced != null) {
            counters.increment(Counter.FENCED_DUMPS);
            operatorLog.warn(
                    ClientEvent.REPLACED_DUMP,
                    String.valueOf(peer.identity()),
                    "%s replaces %s. If these are two clients, give each its own server_uuid and server_id"
                            .formatted(peer, replaced.peer()));
            replaced.closeAsReplaced();
        }
        channel.closeFuture().addListener(closed -> {
            fences.forget(session);
            onEnd.accept(session.closed());
        });
        if (admitted.outdated()) {
            session.refuse(Refusal.temporary("it has since connected again"));
        } else {
            session.begin();
        }
        return session;
    }

    /** Call after a reload. Ends the dumps of accounts that may now read less, and lets the others have more. */
    public void accessChanged() {
        schedulers
                .values()
                .forEach(scheduler -> scheduler.forEachSession(
                        session -> session.accessIs(currentAccess(session.peer().caller()))));
    }

    /** How many peer identities have a fence. */
    int fenceCount() {
        return fences.size();
    }

    /** See {@link Chunks#pagesInUse}. */
    long pagesInUse() {
        return reads.chunks().pagesInUse();
    }

    private Access currentAccess(DumpCaller caller) {
        return access.current(caller.user(), caller.access());
    }

    /** A 5.7 source ignores the flag, and some libraries set it to mean something else. */
    private boolean wantsHeartbeatV2(DumpRequest request) {
        Generation current = reads.view().current();
        return (request.flags() & DumpRequest.HEARTBEAT_V2) != 0
                && !(current != null
                        && ServerVersion.parse(current.manifest().version()).isMysql5());
    }
}
