package io.binlogrelay.server.archive.follow;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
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
    private volatile boolean stopped;
    private volatile @Nullable String obstacle;
    private @Nullable Long thoroughAt;

    public Follower(ArchiveContext context) {
        this.context = context;
        this.appender = new ArchiveAppender(context, () -> stopped);
        this.restore = new Restore(context, appender);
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
        BinlogStore store = context.store();
        boolean restoring = context.ledger().isRestoring();
        if (store.view().isEmpty() && !restore.run()) {
            return false;
        }
        if (restoring) {
            restore.listEarlierFiles();
        }
        Lineage lineage = context.ledger().lineageOf(store.view().active().generation());
        if (lineage == null) {
            throw new BucketException("the relay has yet to find its newest generation in the archive", null);
        }
        boolean thorough = restoring
                || obstacle != null
                || thoroughAt == null
                || context.hasPassed(context.pollPeriod(), thoroughAt);
        CatchUp pass = new CatchUp(context, appender, lineage, thorough);
        Segment before = store.view().active();
        boolean grown = pass.run();
        obstacle = grown ? null : pass.obstacle();
        if (!before.equals(store.view().active())) {
            thoroughAt = null;
        } else if (thorough) {
            thoroughAt = context.now();
        }
        if (!store.writer().isDurable()) {
            store.writer().settle();
        }
        return grown && (restoring || thoroughAt == null);
    }
}
