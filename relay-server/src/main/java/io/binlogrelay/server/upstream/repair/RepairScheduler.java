package io.binlogrelay.server.upstream.repair;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.DumpReceiver;
import io.binlogrelay.server.upstream.ingest.DumpRequester;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.PendingProbe;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceDialer;
import io.binlogrelay.server.upstream.source.SourceMonitor;
import io.binlogrelay.server.upstream.trysync.DumpPlan;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * What a streaming attempt does on a second connection, one thing at a time, so that the stream goes on meanwhile: it
 * fetches damaged closed files again, and reads the source's settings anew. Loop only.
 */
public final class RepairScheduler {
    private static final Logger LOG = LoggerFactory.getLogger(RepairScheduler.class);

    private static final long PAUSE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final Upstream upstream;
    private final SourceDialer dialer;
    private final Source main;
    private final BooleanSupplier live;
    private final SourceMonitor watch;
    private final PendingProbe rereads;

    private boolean busy;
    private boolean refreshFailed;
    private long notBeforeNanos;
    private long refreshedNanos;
    private @Nullable DumpReceiver feed;

    /** @param live whether the attempt is still the current one; any thread */
    public RepairScheduler(
            Upstream upstream,
            SourceDialer dialer,
            Source main,
            BooleanSupplier live,
            SourceMonitor watch,
            PendingProbe rereads) {
        this.upstream = upstream;
        this.dialer = dialer;
        this.main = main;
        this.live = live;
        this.watch = watch;
        this.rereads = rereads;
        this.notBeforeNanos = upstream.nanoTime();
        this.refreshedNanos = notBeforeNanos;
    }

    public void tick(long now) {
        if (feed != null) {
            feed.tick(now);
        }
        if (busy || now - notBeforeNanos < 0) {
            return;
        }
        Segment damaged = upstream.store().view().segments().stream()
                .filter(segment -> segment.next() != null && awaitsRepair(segment))
                .findFirst()
                .orElse(null);
        CompletableFuture<Void> owed = rereads.take();
        if (owed != null || refreshFailed || (damaged == null && watch.isDue(now - refreshedNanos))) {
            refreshFailed = false;
            refreshedNanos = now;
            CompletableFuture<?> reading = run(this::refresh, () -> refreshFailed = true);
            if (owed != null) {
                reading.whenComplete((done, failure) -> owed.complete(null));
            }
        } else if (damaged != null) {
            run(source -> repair(source, damaged), () -> {});
        }
    }

    public void fence() {
        if (feed != null) {
            feed.fence();
            feed = null;
        }
    }

    public static boolean awaitsRepair(Segment segment) {
        Segment.Damage damage = segment.damage();
        return damage != null && !damage.lost();
    }

    private CompletableFuture<?> run(Function<Source, CompletableFuture<TrySyncOutcome>> job, Runnable onFailure) {
        busy = true;
        return dialer.dial(main.endpoint(), () -> {})
                .thenCompose(source ->
                        job.apply(source).whenCompleteAsync((done, failure) -> dialer.hangUp(source), upstream.loop()))
                .whenCompleteAsync((done, failure) -> finish(failure, onFailure), upstream.loop());
    }

    private void finish(@Nullable Throwable failure, Runnable onFailure) {
        fence();
        busy = false;
        notBeforeNanos = upstream.nanoTime() + PAUSE_NANOS;
        if (failure == null || !live.getAsBoolean()) {
            return;
        }
        SyncFailure cause = SyncFailure.of(failure);
        if (watch.endsOn(cause)) {
            return;
        }
        LOG.warn("A second connection to {} failed and will be tried again: {}", main.endpoint(), cause.reason());
        notBeforeNanos += upstream.config().maxBackoff().toNanos();
        onFailure.run();
    }

    private CompletableFuture<TrySyncOutcome> refresh(Source source) {
        return upstream.onWriter(() -> {
                    Generation current = upstream.store().view().active().generation();
                    if (live.getAsBoolean()
                            && source.facts()
                                    .newest()
                                    .uuid()
                                    .equals(current.manifest().uuid())) {
                        upstream.store()
                                .writer()
                                .saveSource(current.manifest(), source.facts().variables());
                    }
                    return TrySyncOutcome.NONE;
                })
                .thenComposeAsync(saved -> watch.look(source.facts()), upstream.loop());
    }

    private CompletableFuture<TrySyncOutcome> repair(Source source, Segment segment) {
        Generation current = upstream.store().view().active().generation();
        if (!live.getAsBoolean() || source.facts().originOf(current) == null) {
            return CompletableFuture.failedFuture(SyncFailure.waiting("it reached another server"));
        }
        Generation stored = segment.generation();
        Origin origin = source.facts().originOf(stored);
        // The same server in an earlier generation may have been reset since, and have other files by these names.
        boolean sameFiles = origin != null
                && (stored.equals(current) || (origin.viaRelay() && origin.generation() == stored.number()));
        if (!sameFiles) {
            return upstream.onWriter(() -> {
                RepairCopy.giveUp(upstream, segment, "it came from an earlier source");
                return TrySyncOutcome.NONE;
            });
        }
        DumpPlan plan = RepairCopy.plan(upstream, requireNonNull(origin), segment);
        upstream.operatorLog().warn("The relay is " + plan.purpose());
        DumpReceiver copy = DumpRequester.start(upstream, source, plan);
        feed = copy;
        return copy.result();
    }
}
