package io.binlogrelay.server.downstream.dump;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.server.downstream.dump.start.AheadOfRelay;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.WriteBufferWaterMark;
import java.io.IOException;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One dump, from its request to the close of its connection. It is always in exactly one {@link Phase}, and so has at
 * most one thing pending. Work that comes back after the end is dropped.
 */
public final class DumpSession implements Dumps.Running {
    private static final Logger LOG = LoggerFactory.getLogger(DumpSession.class);
    private static final WriteBufferWaterMark WATER_MARK = new WriteBufferWaterMark(1024, 2048);

    private enum Phase {
        /** On the disk, or waiting for a turn. */
        WORKING,
        AT_TAIL,
        BLOCKED,
        /** The store lacks what comes next; looked at again on each tick. */
        PARKED,
        ENDED
    }

    private final long id;
    private final Shared shared;
    private final DumpScheduler lane;
    private final Channel channel;
    private final DumpPeer peer;
    private final DumpWriter output;
    private final Parking parking;
    private final StallBudget stall;

    private volatile Phase phase = Phase.WORKING;
    private volatile @Nullable Segment startFile;
    private volatile @Nullable DumpCursor cursor;
    private volatile String note = "";

    private volatile long waitingSinceNanos;
    private long lastSentNanos;

    DumpSession(long id, Shared shared, DumpScheduler lane, Channel channel, DumpPeer peer) {
        this.id = id;
        this.shared = shared;
        this.lane = lane;
        this.channel = channel;
        this.peer = peer;
        this.lastSentNanos = lane.nanoTime();
        this.parking = new Parking(shared, peer, lastSentNanos);
        this.stall = new StallBudget(shared.stalledBytes());
        Generation current = shared.store().view().current();
        // A 5.7 source ignores the flag, and some libraries set it for another meaning.
        boolean heartbeatV2 = (peer.request().flags() & DumpRequest.HEARTBEAT_V2) != 0
                && !(current != null
                        && ServerVersion.parse(current.manifest().version()).isMysql5());
        this.output = new DumpWriter(channel, peer, shared.settings().serverId(), heartbeatV2, shared.counters());
    }

    @Override
    public void repeat(DumpRequest request) {
        if (request.equals(peer.request())) {
            shared.counters().increment(Counter.DUPLICATE_DUMPS);
        } else {
            end(Refusal.fatal("This connection is already serving another dump request; use one connection for each"));
        }
    }

    @Override
    public DumpStatus status() {
        DumpCursor at = cursor;
        Segment file = at != null ? at.segment() : startFile;
        Long lagBytes = at == null ? null : CursorLag.bytes(at);
        DumpStatus.State state = switch (phase) {
            case PARKED -> DumpStatus.State.PARKED;
            case BLOCKED -> DumpStatus.State.BLOCKED;
            case WORKING, AT_TAIL, ENDED ->
                lagBytes == null
                        ? DumpStatus.State.STARTING
                        : lagBytes == 0 ? DumpStatus.State.CAUGHT_UP : DumpStatus.State.CATCHING_UP;
        };
        return new DumpStatus(
                id,
                state,
                peer.request().gtids() != null,
                peer.request().serverId(),
                peer.uuid(),
                peer.identity(),
                file == null ? "" : file.servedName(),
                at == null ? Position.FIRST_OFFSET : at.offset(),
                output.sentBytes(),
                lagBytes,
                at == null || lagBytes == null ? null : lagTime(at, lagBytes),
                note);
    }

    /** A client that stalled at the tail has seen no next event. It is as far behind as its stall is long. */
    private @Nullable Duration lagTime(DumpCursor at, long lagBytes) {
        Duration age = CursorLag.time(at, lagBytes, shared.settings().clock());
        return age == null && phase == Phase.BLOCKED ? Duration.ofNanos(lane.nanoTime() - waitingSinceNanos) : age;
    }

    DumpPeer peer() {
        return peer;
    }

    boolean hasEnded() {
        return phase == Phase.ENDED;
    }

    void begin() {
        lane.add(this);
        channel.config().setWriteBufferWaterMark(WATER_MARK);
        channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelWritabilityChanged(ChannelHandlerContext context) {
                if (phase == Phase.BLOCKED && channel.isWritable()) {
                    enter(Phase.WORKING);
                    lane.takeTurn(DumpSession.this);
                }
                context.fireChannelWritabilityChanged();
            }
        });
        channel.closeFuture().addListener(closed -> {
            enter(Phase.ENDED);
            lane.remove(this);
        });
        guarded(this::findStart);
    }

    /** In place of {@link #begin}. */
    void drop(String why) {
        end(Refusal.temporary(why));
    }

    /** Any thread: the same peer has connected again. */
    void fence() {
        channel.eventLoop().execute(() -> end(Refusal.duplicate(), false));
    }

    /** One bounded step. */
    void pump() {
        if (phase == Phase.ENDED) {
            return;
        }
        try {
            step(requireNonNull(cursor));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(e);
        }
    }

    void tick(long now) {
        if (phase == Phase.BLOCKED || phase == Phase.ENDED) {
            if (now - waitingSinceNanos > peer.client().writeTimeout().toNanos()) {
                shared.operatorLog()
                        .warn("Closing " + peer + ": it took no bytes for "
                                + peer.client().writeTimeout().toSeconds() + " s");
                channel.close();
            }
            return;
        }
        guarded(() -> {
            if (phase == Phase.PARKED) {
                lookAgain(now);
            }
            if (phase != Phase.ENDED && peer.heartbeatNanos() > 0 && now - lastSentNanos >= peer.heartbeatNanos()) {
                heartbeat();
            }
        });
    }

    private void findStart() {
        DumpRequest request = peer.request();
        StoreView view = shared.store().view();
        Generation current = view.current();
        String mode = current == null ? "ON" : current.variables().getOrDefault("gtid_mode", "ON");
        if (request.gtids() != null && !mode.equals("ON")) {
            throw Refusal.gtidMode(mode);
        }
        String shortfall = AheadOfRelay.of(request, view);
        if (shortfall != null) {
            park(shortfall);
            return;
        }
        enter(Phase.WORKING);
        DiskJob<Optional<DumpStart>> search = () -> Optional.ofNullable(
                AheadOfRelay.isByGtid(request)
                        ? shared.byGtid().find(view, requireNonNull(request.gtids()), file -> startFile = file)
                        : shared.byPosition().find(view, peer, file -> startFile = file));
        resume(shared.searches().submit(search, this::hasEnded).thenApply(entry -> () -> start(entry)), () -> {});
    }

    private void start(Optional<DumpStart> found) {
        if (found.isEmpty()) {
            park("the new source's first transactions are still arriving");
            return;
        }
        DumpStart entry = found.get();
        cursor = new DumpCursor(shared, peer, output, entry);
        note = entry.note();
        if (!entry.note().isEmpty()) {
            shared.counters().increment(Counter.REALIGNED_DUMPS);
            shared.operatorLog().warn(peer + " " + entry.note());
        }
        LOG.debug("Dump {} for {} starts at {}:{}", id, peer, entry.segment(), entry.offset());
    }

    private void step(DumpCursor at) {
        if (!channel.isWritable()) {
            block(at, flush());
            return;
        }
        CursorStep step = at.step(stall.stepBytes(output.sentBytes()));
        int written = flush();
        if (phase == Phase.ENDED) {
            return;
        }
        if (step instanceof CursorStep.Finished
                || (step instanceof CursorStep.AtEnd && !peer.request().blocking())) {
            output.eof();
            closeAfterWrites();
        } else if (!channel.isWritable()) {
            block(at, written);
        } else if (step instanceof CursorStep.AtEnd) {
            enter(Phase.AT_TAIL);
            lane.waitAtTail(this);
        } else if (step instanceof CursorStep.NeedsDisk read) {
            enter(Phase.WORKING);
            lane.beginRead(() -> resume(read.begin().get(), lane::endRead));
        } else {
            enter(Phase.WORKING);
            lane.takeTurn(this);
        }
    }

    private void block(DumpCursor at, int written) {
        if (phase == Phase.ENDED) {
            return;
        }
        if (channel.isWritable()) {
            lane.takeTurn(this);
            return;
        }
        at.release();
        enter(Phase.BLOCKED);
        stall.hold(written);
    }

    private void resume(CompletableFuture<Runnable> read, Runnable always) {
        read.whenCompleteAsync(
                (result, failure) -> {
                    always.run();
                    if (phase == Phase.ENDED) {
                        return;
                    }
                    if (failure != null) {
                        fail(Completions.cause(failure));
                        return;
                    }
                    guarded(result);
                    if (phase == Phase.WORKING) {
                        pump();
                    }
                },
                channel.eventLoop());
    }

    private void park(String reason) {
        note = reason;
        enter(Phase.PARKED);
        parking.begin(reason);
    }

    private void lookAgain(long now) {
        DumpCursor at = cursor;
        if (at == null && parking.mayLookForStart(now)) {
            findStart();
        } else if (at != null && parking.mayGoOn(now - waitingSinceNanos)) {
            note = "";
            at.release();
            enter(Phase.WORKING);
            lane.takeTurn(this);
        }
    }

    private void heartbeat() {
        DumpCursor at = cursor;
        if (output.insideEvent() || !channel.isWritable()) {
            return;
        }
        if (at != null) {
            output.heartbeat(at.clientPosition());
        } else if (phase == Phase.PARKED || parking.isSearchSlow(lane.nanoTime())) {
            parking.heartbeat(output);
        }
        flush();
    }

    /** Direct memory can run out with the heap sound. Thrown on, that would strand the lane's other sessions too. */
    private void guarded(Runnable work) {
        try {
            work.run();
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(e);
        }
    }

    private void fail(Throwable failure) {
        if (failure instanceof Refusal refusal) {
            end(refusal);
        } else if (failure instanceof BinlogFault fault) {
            parking.awaitRepairOf(fault.file());
            park("a damaged file is to be fetched again: " + fault.getMessage());
        } else if (failure instanceof IOException) {
            // This includes a purge under the reader; asked again, the store says what exactly is missing.
            end(Refusal.temporary("the store could not be read: " + failure.getMessage()));
        } else {
            LOG.error("Dump {} for {} failed", id, peer, failure);
            end(Refusal.temporary("internal error: " + failure));
        }
    }

    private void end(Refusal refusal) {
        end(refusal, true);
    }

    private void end(Refusal refusal, boolean notable) {
        if (phase == Phase.ENDED) {
            return;
        }
        if (notable && refusal.fatal()) {
            shared.counters().increment(Counter.REFUSED_DUMPS);
        }
        if (notable) {
            shared.operatorLog().warn((refusal.fatal() ? "Refused " : "Closing ") + peer + ": " + refusal.getMessage());
        }
        if (refusal.fatal() && !output.insideEvent() && phase != Phase.BLOCKED) {
            output.fatalError(String.valueOf(refusal.getMessage()));
            closeAfterWrites();
        } else {
            enter(Phase.ENDED);
            channel.close();
        }
    }

    private void closeAfterWrites() {
        enter(Phase.ENDED);
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }

    private int flush() {
        int written = output.flush();
        if (written > 0) {
            lastSentNanos = lane.nanoTime();
        }
        return written;
    }

    private void enter(Phase next) {
        if (phase == Phase.ENDED || phase == next) {
            return;
        }
        stall.release();
        if (next != Phase.WORKING && next != Phase.AT_TAIL) {
            waitingSinceNanos = lane.nanoTime();
        }
        phase = next;
    }
}
