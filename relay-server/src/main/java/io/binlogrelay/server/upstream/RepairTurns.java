package io.binlogrelay.server.upstream;

import java.time.Duration;
import java.util.concurrent.TimeUnit;

/**
 * Decides when the stream gives way to a repair, for an account that may have only one connection. The stream gets a
 * pause between two turns, which doubles for as long as the turns mend nothing. Not thread-safe.
 */
final class RepairTurns {
    private static final long MAX_PAUSE_NANOS = TimeUnit.MINUTES.toNanos(10);

    private final long firstPauseNanos;
    private long pauseNanos;
    private long damagedAtLastTurn;
    private long repairsAtLastTurn;
    private boolean due;

    RepairTurns(Duration firstPause) {
        this.firstPauseNanos = firstPause.toNanos();
    }

    /**
     * Returns whether the stream should end now, for the next session to be a repair's turn.
     *
     * @param damaged the number of files that await repair
     * @param repairs how many have been fetched so far. A reader may find the next damage as soon as one is mended
     */
    boolean request(long damaged, long repairs, Duration streamed) {
        boolean mendedNothing = damagedAtLastTurn > 0 && damaged >= damagedAtLastTurn && repairs == repairsAtLastTurn;
        long neededNanos = mendedNothing ? Math.min(2 * pauseNanos, MAX_PAUSE_NANOS) : firstPauseNanos;
        if (damaged == 0 || streamed.toNanos() < neededNanos) {
            return false;
        }
        pauseNanos = neededNanos;
        damagedAtLastTurn = damaged;
        repairsAtLastTurn = repairs;
        due = true;
        return true;
    }

    /** For a session that has reached the source: whether it is that turn. */
    boolean take() {
        boolean wasDue = due;
        due = false;
        return wasDue;
    }

    /** No file awaits repair, so the next damage starts with the short pause. */
    void reset() {
        damagedAtLastTurn = 0;
    }
}
