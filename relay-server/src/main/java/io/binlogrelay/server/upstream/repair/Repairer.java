package io.binlogrelay.server.upstream.repair;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.Repairs;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import org.jspecify.annotations.Nullable;

/** Acts on how each repair ends, and tells the operator. There is one for all sessions. Thread-safe. */
public final class Repairer {
    private static final int REREAD_SECONDS = 5;

    /** What the warnings of one file have in common. They hold until it is whole. */
    private record Repairing(String file) {}

    private final BinlogStore store;
    private final LongSupplier nanoTime;
    private final Counters counters;
    private final OperatorLog operatorLog;
    private final RepairAttempts attempts = new RepairAttempts();

    public Repairer(BinlogStore store, LongSupplier nanoTime, Counters counters, OperatorLog operatorLog) {
        this.store = store;
        this.nanoTime = nanoTime;
        this.counters = counters;
        this.operatorLog = operatorLog;
    }

    /**
     * From now on, tries the unreadable files that clients wait for every few seconds. That needs no source, so it goes
     * on while there is no session. Each round also lets go of an active file that has been replaced.
     *
     * @param threads with the repair thread in the writer's place
     */
    public void keepRereading(SyncerThreads threads) {
        Runnable round = () -> {
            if (store.view().damaged().isEmpty() && !store.repairs().holdsReplacedFile()) {
                keepRereading(threads);
            } else {
                threads.runOnWriter(() -> {
                            store.repairs().releaseReplacedFile();
                            rereadAwaitedFiles();
                        })
                        .whenComplete((done, failure) -> keepRereading(threads));
            }
        };
        threads.loop().schedule(round, REREAD_SECONDS, TimeUnit.SECONDS);
    }

    /** For a dump that takes the stream's place, and so is received by the writer. */
    public RepairCopy copyOfActiveFile() {
        return new RepairCopy(store.repairs(), store.view().active(), this, true);
    }

    /** Puts in place a copy of the active file that was made beside the stream. Writer only: settle afterwards. */
    public void installReadyCopy() {
        try {
            Segment segment = store.repairs().installReadyCopy();
            if (segment != null) {
                repaired(segment);
            }
        } catch (IOException e) {
            failed(store.view().active(), Reason.of(e));
        }
    }

    RepairCopy copyBesideStream(Segment segment) {
        return new RepairCopy(store.repairs(), segment, this, false);
    }

    /** The file whose turn it is; null if none is due. */
    @Nullable
    Segment next(long now) {
        return attempts.next(store.toFetchAgain(), now);
    }

    /** Not while a copy is being filled: a disk can take many seconds to fail a read, and the copy needs the thread. */
    void rereadAwaitedFiles() throws IOException {
        for (Segment segment : store.view().damaged()) {
            if (segment.awaitsRepair() && !store.repairs().isCopying()) {
                readsAgain(segment);
            }
        }
    }

    /** Waits for the disk. See {@link Repairs#readsAgain}. */
    boolean readsAgain(Segment segment) throws IOException {
        boolean sound = store.repairs().readsAgain(segment);
        if (sound) {
            operatorLog.end(new Repairing(segment.servedName()));
            operatorLog.warn(segment + " can be read again, and is whole. Check the disk, which failed to read it");
        }
        return sound;
    }

    void began(Segment segment, String purpose) {
        if (attempts.isFirst(segment, nanoTime.getAsLong())) {
            operatorLog.raise(new Repairing(segment.servedName()), OperatorLog.Level.WARN, "The relay is " + purpose);
        }
    }

    boolean cameTwice(Segment segment, long digest) {
        return attempts.cameTwice(segment, digest, nanoTime.getAsLong());
    }

    void repaired(Segment segment) {
        counters.increment(Counter.REPAIRS);
        operatorLog.end(new Repairing(segment.servedName()));
        operatorLog.info("Fetched " + segment + " again from the source; it is whole");
    }

    /** The attempt has failed in a way that says nothing of the source's file. */
    void failed(Segment segment, String why) {
        attempts.forgetRefusals(segment, nanoTime.getAsLong());
        tryLater(segment, why);
    }

    /** Only the 1st, 2nd, 4th, 8th... failure is worth a line. */
    private void tryLater(Segment segment, String why) {
        int count = attempts.failed(segment, nanoTime.getAsLong());
        if (segment.awaitsRepair() && Integer.bitCount(count) == 1) {
            operatorLog.raise(
                    new Repairing(segment.servedName()),
                    OperatorLog.Level.WARN,
                    "Attempt %d to fetch %s again failed: %s. The relay keeps trying".formatted(count, segment, why));
        }
    }

    /** The source did not supply the file. Once that is sure, the clients that wait for it are refused. */
    void refused(Segment segment, String why, Evidence evidence) {
        Segment.Damage damage = segment.damage();
        if (attempts.refused(segment, why, evidence, nanoTime.getAsLong())
                && damage != null
                && !damage.lost()
                && !segment.isPurged()
                && !store.repairs().mayYetBeArchived(segment)) {
            store.repairs().giveUp(segment);
            operatorLog.raise(
                    new Repairing(segment.servedName()),
                    OperatorLog.Level.ERROR,
                    ("%s. It cannot be fetched again: %s. Clients that need it are refused, and the relay"
                                    + " asks again from time to time. %s")
                            .formatted(
                                    damage.fault().getMessage(),
                                    why,
                                    segment.place() == Place.LOCAL
                                            ? "Stop the relay and copy the file in from a backup, or purge past it with PURGE BINARY LOGS TO"
                                            : "Restore its objects in the bucket, or let a relay that has the file archive it"));
        }
        tryLater(segment, why);
    }
}
