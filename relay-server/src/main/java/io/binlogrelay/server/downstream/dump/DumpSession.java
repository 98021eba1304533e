package io.binlogrelay.server.downstream.dump;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.audit.DumpAudit;
import io.binlogrelay.server.downstream.connection.Dumps;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.AccessCheck;
import io.binlogrelay.server.downstream.dump.start.AheadOfRelay;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.downstream.dump.start.StartDecision;
import io.binlogrelay.server.filter.Audience;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.buffer.Unpooled;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.WriteBufferWaterMark;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One dump, from its request to the close of its connection. Event loop only, unless a method says otherwise.
 *
 * <p>Its {@link SessionId} is fenced when it ends, or when the same peer starts a newer dump. Turns, ticks, searches
 * and disk results check that id first, and do nothing once it is fenced.
 */
public final class DumpSession implements Dumps.Running {
    private static final Logger LOG = LoggerFactory.getLogger(DumpSession.class);

    /** So low that a client that stops reading leaves hardly more than one step queued. */
    private static final WriteBufferWaterMark WATER_MARK = new WriteBufferWaterMark(1024, 2048);

    /** A live stream needs a few steps at a block's or a file's end. It does not queue for those behind catching up. */
    private static final int LIVE_STEPS = 8;

    private final SessionId id;
    private final DumpPeer peer;
    private final DumpScheduler scheduler;
    private final DumpReads reads;
    private final DumpWriter writer;
    private final Channel channel;
    private final StallBudget stall;
    private final Parking parking;
    private final DumpReport report;

    // Volatile, because status() reads them on other threads.
    private volatile DumpPhase phase = DumpPhase.WORKING;
    private volatile @Nullable DumpCursor cursor;
    private volatile long waitingSinceNanos;

    /** Null if the account had no filter when the dump began. */
    private final @Nullable DumpFilter filter;

    private Access access;
    private long lastSentNanos;
    private int liveStepsLeft;

    DumpSession(
            SessionId id,
            DumpPeer peer,
            DumpScheduler scheduler,
            DumpReads reads,
            DumpWriter writer,
            StallBudget stall,
            Parking parking,
            Counters counters,
            OperatorLog operatorLog) {
        this.id = id;
        this.peer = peer;
        this.scheduler = scheduler;
        this.reads = reads;
        this.writer = writer;
        this.channel = writer.channel();
        this.stall = stall;
        this.parking = parking;
        this.report = new DumpReport(id, peer, writer, reads.arrivals(), scheduler.clock(), counters, operatorLog);
        this.access = peer.caller().access();
        this.filter = access.filter().restricts()
                ? new DumpFilter(reads.filtered(), writer, new Audience(access.filter(), peer.isReplica()))
                : null;
        this.lastSentNanos = scheduler.nanoTime();
    }

    @Override
    public void repeat(DumpRequest request) {
        assert scheduler.inEventLoop();
        if (request.equals(peer.request())) {
            report.repeated();
        } else {
            refuse(Refusal.fatal(
                    "This connection is already serving another dump request; use one connection for each"));
        }
    }

    @Override
    public DumpStatus status() {
        return report.status(phase, cursor, Duration.ofNanos(scheduler.nanoTime() - waitingSinceNanos));
    }

    /** Any thread. */
    DumpPeer peer() {
        return peer;
    }

    /** Any thread. */
    boolean isLive() {
        return id.isLive();
    }

    /** Call once, when the connection has closed. Returns the last status. */
    DumpStatus closed() {
        DumpStatus last = status();
        report.closed(last);
        return last;
    }

    void begin() {
        scheduler.add(this);
        channel.config().setWriteBufferWaterMark(WATER_MARK);
        channel.pipeline().addLast(new ChannelInboundHandlerAdapter() {
            @Override
            public void channelWritabilityChanged(ChannelHandlerContext context) {
                if (phase == DumpPhase.BLOCKED && channel.isWritable()) {
                    enter(DumpPhase.WORKING);
                    scheduler.takeTurn(DumpSession.this);
                }
                context.fireChannelWritabilityChanged();
            }
        });
        channel.closeFuture().addListener(closed -> {
            enter(DumpPhase.ENDED);
            scheduler.remove(this);
        });
        Refusal denied = AccessCheck.refusalFor(peer);
        ifLive(denied == null ? this::findStart : () -> refuse(denied));
    }

    /** Ends the session, and tells the operator why. */
    void refuse(Refusal refusal) {
        assert scheduler.inEventLoop();
        if (!id.isLive()) {
            return;
        }
        report.refused(refusal);
        close(refusal);
    }

    /** After a reload. The close is not fatal: the client connects again, and gets what it may have now. */
    void accessIs(Access now) {
        assert scheduler.inEventLoop();
        if (!now.covers(access)) {
            refuse(Refusal.temporary("a reload has narrowed what its account may read"));
        } else if (filter != null) {
            filter.widenTo(now.filter());
        }
        access = now;
    }

    /** Any thread. A newer dump of the same peer has fenced this one; only the error and the close are left to do. */
    void closeAsReplaced() {
        channel.eventLoop().execute(() -> {
            if (phase != DumpPhase.ENDED) {
                report.ends(DumpAudit.Ending.REPLACED);
                close(Refusal.duplicate());
            }
        });
    }

    /** Takes one bounded step. It does without {@link #ifLive}, whose argument would be an allocation per step. */
    void pump() {
        assert scheduler.inEventLoop();
        if (!id.isLive()) {
            return;
        }
        try {
            step(requireNonNull(cursor));
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(e);
        }
    }

    void tick(long now) {
        assert scheduler.inEventLoop();
        // The write timeout outlasts the session: a client that never takes its final error must be closed too.
        if (phase == DumpPhase.BLOCKED || phase == DumpPhase.ENDED) {
            Duration timeout = peer.caller().writeTimeout();
            if (now - waitingSinceNanos > timeout.toNanos()) {
                report.ends(DumpAudit.Ending.WRITE_TIMEOUT);
                report.refused(Refusal.temporary("it took no bytes for " + timeout.toSeconds() + " s"));
                // Closing a TLS connection takes a while, and this must happen only once.
                enter(DumpPhase.ENDED);
                scheduler.remove(this);
                channel.close();
            }
            return;
        }
        ifLive(() -> {
            if (phase == DumpPhase.PARKED) {
                tryToUnpark(now);
            } else if (phase == DumpPhase.WORKING) {
                parking.checkArchiveWait(now);
            }
            if (id.isLive() && peer.heartbeatNanos() > 0 && now - lastSentNanos >= peer.heartbeatNanos()) {
                heartbeat();
            }
        });
    }

    /** Call about once a second. */
    void closeUnusedFile() {
        DumpCursor at = cursor;
        if (at != null) {
            ifLive(at::closeUnusedFile);
        }
    }

    private void findStart() {
        // Asked first: the earlier files may be listed between the two.
        boolean incomplete = reads.mayHaveEarlierFiles();
        StoreView view = reads.view();
        StartDecision gtidsOff = parking.ifGtidsOff();
        StartDecision early = gtidsOff != null ? gtidsOff : AheadOfRelay.check(peer.request(), view);
        if (early != null) {
            carryOut(early);
            return;
        }
        enter(DumpPhase.WORKING);
        reads.findStart(id, peer, view, report::startsIn)
                .<Runnable>thenApply(found -> () ->
                        found.ifPresent(decision -> carryOut(parking.unlessPremature(decision, view, incomplete))))
                .whenCompleteAsync(this::resume, channel.eventLoop());
    }

    private void carryOut(StartDecision decision) {
        parking.progressed();
        if (decision instanceof Refusal refusal) {
            refuse(refusal);
        } else if (decision instanceof StartDecision.Wait wait) {
            park(wait.reason());
        } else if (decision instanceof DumpStart start) {
            cursor = new DumpCursor(reads, peer, writer, filter, start);
            report.started(start);
            LOG.debug("Dump {} for {} starts at {}:{}", id, peer, start.segment(), start.offset());
        }
    }

    private void step(DumpCursor at) {
        if (!channel.isWritable()) {
            block(at, flush());
            return;
        }
        long offsetBefore = at.offset();
        CursorStep step = at.step(stall.stepBytes(writer.sentBytes()));
        if (at.offset() != offsetBefore) {
            parking.progressed();
        }
        int written = flush();
        if (!id.isLive()) {
            return; // A failed write closes the channel at once, which ends the session.
        }
        if (step instanceof CursorStep.Finished
                || (step instanceof CursorStep.AtEnd && !peer.request().blocking())) {
            report.ends(DumpAudit.Ending.FINISHED);
            writer.eof();
            closeAfterWrites();
        } else if (!channel.isWritable()) {
            block(at, written);
        } else if (step instanceof CursorStep.AtEnd) {
            enter(DumpPhase.AT_TAIL);
            liveStepsLeft = LIVE_STEPS;
            scheduler.waitAtTail(this);
        } else if (step instanceof CursorStep.NeedsDisk read) {
            enter(DumpPhase.WORKING);
            scheduler.read(
                    at::placeOfRead,
                    () -> id.isLive() ? read.begin().get() : CompletableFuture.completedFuture(() -> {}),
                    this::resume);
        } else if (step instanceof CursorStep.NeedsFilter work) {
            enter(DumpPhase.WORKING);
            scheduler.await(work.begin().get(), this::resume);
        } else if (step instanceof CursorStep.MidChunk || takeLiveStep()) {
            enter(DumpPhase.WORKING);
            scheduler.goFirst(this);
        } else {
            enter(DumpPhase.WORKING);
            scheduler.takeTurn(this);
        }
    }

    private boolean takeLiveStep() {
        if (liveStepsLeft == 0) {
            return false;
        }
        liveStepsLeft--;
        return true;
    }

    private void block(DumpCursor at, int written) {
        if (!id.isLive()) {
            return;
        }
        if (channel.isWritable()) {
            scheduler.takeTurn(this);
            return;
        }
        at.release();
        enter(DumpPhase.BLOCKED);
        stall.hold(written);
    }

    private void resume(@Nullable Runnable useResult, @Nullable Throwable failure) {

        ifLive(failure == null ? requireNonNull(useResult) : () -> fail(Completions.cause(failure)));
        if (phase == DumpPhase.WORKING) {
            pump();
        }
    }

    private void park(String reason) {
        report.waits(reason, !parking.hasWaited());
        enter(DumpPhase.PARKED);
        parking.begin(reason);
    }

    private void tryToUnpark(long now) {
        DumpCursor at = cursor;
        if (at == null && parking.mayLookForStart(now)) {
            findStart();
        } else if (at != null && parking.mayGoOn(now, waitingSinceNanos)) {
            report.goesOn();
            at.release();
            enter(DumpPhase.WORKING);
            scheduler.takeTurn(this);
        }
    }

    private void heartbeat() {
        DumpCursor at = cursor;
        if (writer.insideEvent() || !channel.isWritable()) {
            return;
        }
        if (at != null) {
            at.heartbeat();
        } else if (phase == DumpPhase.PARKED || parking.isSearchSlow(scheduler.nanoTime())) {
            parking.heartbeat(writer, report.startFile());
        }
        flush();
    }

    /**
     * Runs the work unless the session is fenced. A failure ends only this session; thrown on, it would strand the
     * scheduler's other sessions. That includes running out of direct memory, which can happen while the heap is sound.
     */
    private void ifLive(Runnable work) {
        try {
            if (id.isLive()) {
                work.run();
            }
        } catch (RuntimeException | OutOfMemoryError e) {
            fail(e);
        }
    }

    private void fail(Throwable failure) {
        if (failure instanceof RefusedException refused) {
            refuse(refused.refusal);
        } else if (failure instanceof BinlogFault fault) {
            parking.awaitRepairOf(fault.file());
            park("a damaged file is to be fetched again: " + fault.getMessage());
        } else if (failure instanceof ArchiveUnavailableException) {
            parking.awaitArchive(scheduler.nanoTime());
            park("the archive cannot be read: " + Reason.of(failure));
        } else if (failure instanceof IOException) {
            // The file may have been purged during the read. The client then reconnects, and is told what is missing.
            refuse(Refusal.temporary("the store could not be read: " + Reason.of(failure)));
        } else {
            LOG.error("Dump {} for {} failed", id, peer, failure);
            refuse(Refusal.temporary("internal error; the relay's log has the details"));
        }
    }

    /** An error packet cannot go into the middle of an event, nor to a client that takes no bytes. */
    private void close(Refusal refusal) {
        if (refusal.fatal() && !writer.insideEvent() && phase != DumpPhase.BLOCKED) {
            writer.fatalError(refusal.message());
            closeAfterWrites();
        } else {
            enter(DumpPhase.ENDED);
            channel.close();
        }
    }

    private void closeAfterWrites() {
        enter(DumpPhase.ENDED);
        channel.writeAndFlush(Unpooled.EMPTY_BUFFER).addListener(ChannelFutureListener.CLOSE);
    }

    private int flush() {
        int written = writer.flush();
        if (written > 0) {
            lastSentNanos = scheduler.nanoTime();
        }
        return written;
    }

    private void enter(DumpPhase next) {
        if (phase == next) {
            return;
        }
        if (next != DumpPhase.WORKING && next != DumpPhase.AT_TAIL) {
            waitingSinceNanos = scheduler.nanoTime();
        }
        phase = phase.moveTo(next);
        stall.release();
        if (next == DumpPhase.ENDED) {
            id.fence();
            DumpCursor at = cursor;
            if (at != null) {
                at.close();
            }
        }
    }
}
