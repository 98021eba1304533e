package io.binlogrelay.server.simulation;

import io.binlogrelay.server.config.RelayConfig;
import java.time.Duration;
import java.util.List;

/**
 * What a seed's world is like. It combines only faults that a relay can survive together: a damaged file cannot be
 * fetched from a source that has purged it or is gone, and without checksums a hole in an unsynced write cannot be seen.
 *
 * @param checksums every file has event checksums
 * @param floatingAddress one address follows the primary; else the relays have a list of candidates
 * @param tampering bits flip and files vanish in the data folders
 * @param retention the limits of each relay that has no relay below it: a relay that is cut off halts for good
 * @param depth of the chain of relays
 * @param twin a second relay pulls from MySQL as well
 * @param largeEvery one in so many transactions spans several blocks
 */
record Scenario(
        boolean gtids,
        boolean checksums,
        boolean failovers,
        boolean floatingAddress,
        boolean purges,
        boolean tampering,
        RelayConfig.Retention retention,
        boolean semiSync,
        int depth,
        boolean twin,
        RelayConfig.MidTransaction midTransaction,
        int largeEvery) {
    static final RelayConfig.Retention KEEP_ALL = new RelayConfig.Retention(null, null, null, Duration.ofSeconds(10));

    static Scenario drawn(Scheduler dice) {
        boolean gtids = !dice.oneIn(6);
        boolean checksums = !dice.oneIn(5);
        boolean tampering = checksums && dice.oneIn(4);
        return new Scenario(
                gtids,
                checksums,
                gtids && !tampering && !dice.oneIn(4),
                dice.oneIn(2),
                gtids && !tampering && dice.oneIn(2),
                tampering,
                !tampering && dice.oneIn(2) ? limits(dice) : KEEP_ALL,
                dice.oneIn(2),
                dice.random.nextInt(1, 4),
                dice.oneIn(4),
                dice.anyOf(List.of(RelayConfig.MidTransaction.values())),
                dice.anyOf(List.of(25, 100, 1000)));
    }

    boolean hasLimits() {
        return !retention.equals(KEEP_ALL);
    }

    /** The model dates every file at the start of the run, so max_age decides when closed files begin to go. */
    private static RelayConfig.Retention limits(Scheduler dice) {
        boolean bySize = dice.oneIn(3);
        return new RelayConfig.Retention(
                bySize ? dice.random.nextLong(20_000, 400_000) : null,
                bySize && dice.oneIn(2) ? null : Duration.ofSeconds(dice.random.nextInt(1, 20)),
                dice.oneIn(3) ? 20_000L : null,
                Duration.ofSeconds(dice.anyOf(List.of(2, 10, 60))));
    }
}
