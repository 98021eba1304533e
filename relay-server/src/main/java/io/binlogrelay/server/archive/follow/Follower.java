package io.binlogrelay.server.archive.follow;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Makes the store grow from the bucket, a round at a time. Rounds run on the store's writer thread, which nothing else needs
 * meanwhile, and wait for the bucket.
 */
public final class Follower {
    private final ArchiveContext context;
    private final ArchiveAppender appender;
    private final Restore restore;
    private final OtherHistories others;
    private volatile boolean stopped;
    private volatile @Nullable String obstacle;
    private @Nullable Long thoroughAt;

    public Follower(ArchiveContext context) {
        this.context = context;
        this.appender = new ArchiveAppender(context, () -> stopped);
        this.restore = new Restore(context, appender);
        this.others = new OtherHistories(context);
    }

    /** Why the store cannot get to something that the bucket has; null if nothing is in the way. Any thread. */
    public @Nullable String obstacle() {
        return obstacle;
    }

    /** Ends the round that is under way. Any thread. */
    public void stop() {
        stopped = true;
    }

    /** Returns whether to go on at once. If not, the store has all that can be had now, and is empty only if the bucket is. */
    public boolean round() throws IOException {
        try {
            return grow();
        } catch (IOException | RuntimeException e) {
            appender.startAfresh();
            throw e;
        }
    }

    private boolean grow() throws IOException {
        BinlogStore store = context.store();
        boolean restoring = context.ledger().isRestoring();
        if (store.view().isEmpty() && !restore.run()) {
            return false;
        }
        if (restoring) {
            restore.listEarlierFiles();
        }
        StoreView view = store.view();
        Lineage lineage = lineageOf(view.active().generation(), view);
        boolean thorough = restoring
                || obstacle != null
                || thoroughAt == null
                || context.hasPassed(context.pollPeriod(), thoroughAt);
        CatchUp pass = new CatchUp(context, appender, others, lineage, thorough);
        Segment before = store.view().active();
        boolean grown = pass.run();

        if (!before.equals(store.view().active())) {
            others.storeHasGrown();
            thoroughAt = null;
        } else if (thorough) {
            thoroughAt = context.now();
        }
        if (!store.writer().isDurable()) {
            store.writer().settle();
        }
        // A pass takes all that was listed of a file. To go on while a busy relay ships would never end.
        boolean goesOn = grown && thoroughAt == null;
        obstacle = goesOn ? null : pass.obstacle() != null ? pass.obstacle() : outdatedHistory();
        return goesOn;
    }

    /** The damaged revision may be the one that names a failover. */
    private @Nullable String outdatedHistory() {
        long followed = context.ledger().followed();
        return context.contents().outdatedHistories().contains(followed)
                ? "the newest revision of the history of server_id " + followed + " is damaged, and may go further"
                : null;
    }

    /**
     * A crash may have come between a generation's first bytes and the note of where it is from. On a full disk the notes of
     * several generations may be missing.
     */
    private Lineage lineageOf(Generation generation, StoreView view) throws IOException {
        Lineage known = context.ledger().lineageOf(generation);
        if (known != null) {
            return known;
        }
        int at = view.generations().indexOf(generation);
        Segment first = view.segments(generation).get(0);
        // A relay that is not being restored has an archiver, which finds it by comparing bytes.
        if (at > 0 && context.ledger().isRestoring()) {
            Lineage before = lineageOf(view.generations().get(at - 1), view);
            for (ArchivedHistory history : context.contents().histories()) {
                for (ArchivedGeneration each : history.generations()) {
                    if (looksLike(each, first, before) && isOf(first, each)) {
                        context.ledger().assign(generation.number(), Lineage.of(each));
                        return Lineage.of(each);
                    }
                }
            }
        }
        throw new BucketException(
                ("the relay has yet to find its newest generation in the archive. If that lasts, the objects of %s may be damaged or gone."
                                + " Restore them, or keep a copy of data_dir and then empty data_dir")
                        .formatted(first),
                null);
    }

    /**
     * Whether that archived generation has the same server and first file as the one that begins with {@code first},
     * and follows {@code before} in the same way.
     *
     * @param before the lineage of the store's previous generation
     */
    private static boolean looksLike(ArchivedGeneration theirs, Segment first, Lineage before) {
        Manifest mine = first.generation().manifest();
        return theirs.manifest().firstUuid().equals(mine.firstUuid())
                && theirs.runs().get(0).firstFile().equals(first.name())
                && !theirs.origin().equals(before.origin())
                && (theirs.breaks() == before.breaks()) == mine.continuous();
    }

    private boolean isOf(Segment first, ArchivedGeneration generation) throws IOException {
        Trailer theirs = ArchiveTip.newestIn(
                context.contents(), generation.origin(), new FileRun(first.name(), first.name(), 0));
        return theirs != null
                && theirs.head()
                        .equals(RunningHash.ofHead(context.store().reader().index(first)));
    }
}
