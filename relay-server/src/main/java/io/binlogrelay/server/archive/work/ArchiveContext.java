package io.binlogrelay.server.archive.work;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.time.InstantSource;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;
import java.util.function.Supplier;

/**
 * What each part of the archive works with.
 *
 * @param config follows reloads
 * @param fetchers for requests that run beside each other
 */
public record ArchiveContext(
        BinlogStore store,
        LocalLedger ledger,
        BucketContents contents,
        Rejections rejections,
        Supplier<ArchiveConfig> config,
        InstantSource clock,
        LongSupplier nanoTime,
        Executor fetchers,
        OperatorLog operatorLog) {

    private static final int INTERVALS_PER_POLL = 6;
    private static final int INTERVALS_TO_TAKE_OVER = 12;
    private static final int INTERVALS_PER_UPKEEP = 120;

    public Duration interval() {
        return config.get().interval();
    }

    /** How often a relay looks at what the others have shipped: 30 s by default. */
    public Duration pollPeriod() {
        return interval().multipliedBy(INTERVALS_PER_POLL);
    }

    /** How long bytes may be missing before a standby ships them: a minute by default. */
    public Duration takeoverTime() {
        return interval().multipliedBy(INTERVALS_TO_TAKE_OVER);
    }

    /** How often floors, pages and outdated parts are seen to: 10 min by default. */
    public Duration upkeepPeriod() {
        return interval().multipliedBy(INTERVALS_PER_UPKEEP);
    }

    public long now() {
        return nanoTime.getAsLong();
    }

    public boolean hasPassed(Duration time, long sinceNanos) {
        return now() - sinceNanos >= time.toNanos();
    }

    /** For a generation that has been given its place in the bucket. */
    public String originOf(Segment file) throws BucketException {
        Lineage lineage = ledger.lineageOf(file.generation());
        if (lineage == null) {
            throw new BucketException(
                    "the bucket has not been asked about generation "
                            + file.generation().number() + " yet",
                    null);
        }
        return lineage.origin();
    }
}
