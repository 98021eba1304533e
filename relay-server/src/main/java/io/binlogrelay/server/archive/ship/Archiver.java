package io.binlogrelay.server.archive.ship;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.server.archive.work.Routine;
import io.binlogrelay.server.retention.ConsumerPosition;
import io.binlogrelay.server.retention.Offload;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.server.threads.PatientThreads;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.time.Duration;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the bucket up with the store. Three routines run beside each other, so that none waits for another's long request: one
 * for parts, one for closed files and upkeep, and one that confirms the files that retention wants to remove. The store is their
 * only queue. Thread-safe; only the methods that throw wait.
 */
public final class Archiver implements Offload {
    /** How many routines may be running at once. */
    public static final int THREADS = 3;

    /** A file is fetched again only while few others wait for their upload, or a bucket that is down would fill the disk. */
    private static final int MAX_PENDING_TO_REFETCH = 2;

    /** @param end null if the bucket holds nothing of the store */
    public record Progress(@Nullable Position end, long lagBytes, Duration lag) {}

    private final ArchiveContext context;
    private final PatientThreads patience;
    private final boolean writes;
    private final HistoryWriter history;
    private final HeldBytes held;
    private final Expiry expiry;
    private final PartShipper parts;
    private final FileShipper files;
    private final GapFiller gaps;
    private final Upkeep upkeep;
    private final LocalCopies copies;
    private final StandingWarning cannotTidy;
    private final EventExecutor timer;
    private final Routine partRoutine;
    private final Routine fileRoutine;
    private final Routine copyRoutine;
    /** When each file that lies aside and waits for its upload was first seen so. */
    private final Map<Segment, Long> asideSince = new ConcurrentHashMap<>();

    private volatile boolean hasPolled;
    private volatile boolean stopping;

    /**
     * @param threads has {@link #THREADS} of them, which may wait for the bucket
     * @param patience is where a PURGE goes to wait for the bucket
     */
    public Archiver(
            ArchiveContext context,
            Routine.Schedule schedule,
            Executor threads,
            PatientThreads patience,
            boolean writes) {
        this.context = context;
        this.patience = patience;
        this.writes = writes;
        this.timer = schedule.timer();
        Uploads uploads = new Uploads(context);
        history = new HistoryWriter(context, writes);
        held = new HeldBytes(context.nanoTime());
        expiry = new Expiry(context);
        parts = new PartShipper(context, uploads, held, this::needsNoCopy, writes);
        files = new FileShipper(context, uploads, this::needsNoCopy, writes);
        gaps = new GapFiller(context, writes);
        upkeep = new Upkeep(context, history, expiry, writes);
        copies = new LocalCopies(context, expiry::hasExpired, writes);
        cannotTidy = new StandingWarning(context.operatorLog());
        partRoutine = new Routine(schedule, threads, this::partRound);
        fileRoutine = new Routine(schedule, threads, this::fileRound);
        copyRoutine = new Routine(schedule, threads, copies::round);
    }

    /** @param shipsParts false for a relay whose store grows from the bucket, and so has nothing to look for there */
    public void start(boolean shipsParts) {
        context.store().onSegmentClosed(closed -> fileRoutine.wake());
        // An empty store's first file need not wait for the interval.
        context.store().onChange(() -> {
            if (!history.hasJoined()) {
                partRoutine.wake();
            }
        });
        hasPolled = !shipsParts;
        if (shipsParts) {
            timer.scheduleWithFixedDelay(
                    this::noteHeld, 0, Math.min(1000, context.interval().toMillis()), TimeUnit.MILLISECONDS);
            partRoutine.start();
        }
        fileRoutine.start();
        copyRoutine.start();
    }

    /** Ships what is left as parts, and completes when that has worked or failed. The store must have stopped growing. */
    public CompletableFuture<Void> finish() {
        stopping = true;
        fileRoutine.stop();
        copyRoutine.stop();
        return writes ? partRoutine.runNow() : CompletableFuture.completedFuture(null);
    }

    public void stop() {
        routines().forEach(Routine::stop);
    }

    /** After a reload, which may have mended a key. */
    public void retryNow() {
        routines().forEach(Routine::runNow);
    }

    public void readFloorsSoon() {
        upkeep.readFloorsSoon();
        fileRoutine.wake();
    }

    /** The gravest of the routines'; null if all is well. */
    public Routine.@Nullable Trouble trouble() {
        return routines()
                .map(Routine::trouble)
                .filter(Objects::nonNull)
                .max(Comparator.comparing(Routine.Trouble::halted))
                .orElse(null);
    }

    public boolean hasJoined() {
        return history.hasJoined() && hasPolled;
    }

    public boolean isShipping() {
        return parts.isShipping();
    }

    /** See {@link Archive#takesRefetchedFile}. */
    public boolean takesRefetchedFile() {
        StoreView view = context.store().view();
        return writes
                && trouble() == null
                && files.pendingCount() <= MAX_PENDING_TO_REFETCH
                && gaps.hasLookedAtAll(view)
                && toUploadAside(view).findAny().isEmpty();
    }

    /** See {@link Archive#mayYetGet}. */
    public boolean mayYetGet(Segment file) {
        return gaps.mayYetGet(file);
    }

    /** Gaps and lost files are not counted: they are shown by themselves. */
    public Progress progress() {
        StoreView view = context.store().view();
        Position end = null;
        for (int i = view.archivedSegments().size() - 1; i >= 0 && end == null; i--) {
            Segment file = view.archivedSegments().get(i);
            end = file.place() == Place.ARCHIVE ? new Position(file.servedName(), file.size()) : null;
        }
        Segment firstLacking = null;
        List<Segment> aside = writes ? toUploadAside(view).toList() : List.of();
        long lagBytes = aside.stream().mapToLong(Segment::size).sum();
        Duration lagAside = longestWait(aside);
        for (Segment file : view.localSegments()) {
            long size = view.size(file);
            Segment.Damage damage = file.damage();
            boolean passes = needsNoCopy(file) || (damage != null && damage.lost() && !file.equals(view.active()));
            long shipped = passes ? size : Math.min(size, parts.shippedEnd(file));
            end = firstLacking == null && shipped > 0 ? new Position(file.servedName(), shipped) : end;
            firstLacking = firstLacking == null && shipped < size ? file : firstLacking;
            lagBytes += size - shipped;
        }
        if (firstLacking == null) {
            return new Progress(end, lagBytes, lagAside);
        }
        held.forgetBefore(firstLacking, parts.shippedEnd(firstLacking));
        Duration lag = held.since(firstLacking, parts.shippedEnd(firstLacking));
        return new Progress(end, lagBytes, Collections.max(List.of(lag, lagAside)));
    }

    @Override
    public int ready(List<Segment> wanted) {
        if (copies.want(wanted)) {
            copyRoutine.wake();
        }
        return copies.ready(wanted);
    }

    @Override
    public int awaitReady(List<Segment> wanted) throws IOException {
        patience.requirePatience();
        int ready = copies.ready(wanted);
        try {
            for (boolean more = true;
                    more && ready < wanted.size();
                    ready += copies.ready(wanted.subList(ready, wanted.size()))) {
                more = copies.confirm(wanted.subList(ready, wanted.size()));
            }
        } catch (BucketException e) {
            // Those that were confirmed may go, and status has the reason for the rest.
            copies.want(wanted);
            copyRoutine.wake();
        }
        return ready;
    }

    @Override
    public void removeBefore(Segment keep) throws IOException {
        copies.removeBefore(keep);
    }

    @Override
    public void consumersAre(List<ConsumerPosition> positions) {
        expiry.consumersAre(positions);
    }

    private boolean partRound() throws IOException {
        if (!context.store().view().isEmpty() && !waitsFor(fileRoutine, partRoutine)) {
            noteHeld();
            parts.round(history.publish(), stopping);
            if (!hasPolled) {
                hasPolled = true;
                fileRoutine.wake();
            }
            progress();
        }
        return false;
    }

    private boolean fileRound() throws IOException {
        if (context.store().view().isEmpty() || waitsFor(partRoutine, fileRoutine)) {
            return false;
        }
        boolean more;
        try {
            upkeep.readFloors(history.publish());
            StoreView view = history.publish();
            gaps.round(view);
            more = hasPolled && files.round(view, parts.isShipping());
        } catch (IOException e) {
            gaps.couldNotLook();
            gaps.noteWhetherRequestsFail(e instanceof BucketException);
            throw e;
        }
        gaps.noteWhetherRequestsFail(partRoutine.trouble() != null && !isHalted(partRoutine));
        try {
            if (upkeep.tidy(files.uploaded())) {
                return true;
            }
        } catch (BucketException e) {
            cannotTidy.raise("The archive's old objects cannot be tidied: " + e.getMessage());
        }
        return more;
    }

    /** A mismatch that one routine has found stops the other too. Each goes on looking at its own. */
    private static boolean waitsFor(Routine other, Routine own) {
        return isHalted(other) && !isHalted(own);
    }

    private static boolean isHalted(Routine routine) {
        Routine.Trouble trouble = routine.trouble();
        return trouble != null && trouble.halted();
    }

    private boolean needsNoCopy(Segment file) {
        return context.ledger().files().hasRecord(file) || expiry.hasExpired(file);
    }

    private Duration longestWait(List<Segment> aside) {
        long now = context.now();
        asideSince.keySet().retainAll(aside);
        return Duration.ofNanos(aside.stream()
                .mapToLong(file -> now - asideSince.computeIfAbsent(file, first -> now))
                .max()
                .orElse(0));
    }

    private static Stream<Segment> toUploadAside(StoreView view) {
        return view.aside().stream().filter(file -> file.damage() == null);
    }

    private void noteHeld() {
        held.note(context.store().view());
    }

    private Stream<Routine> routines() {
        return Stream.of(partRoutine, fileRoutine, copyRoutine);
    }
}
