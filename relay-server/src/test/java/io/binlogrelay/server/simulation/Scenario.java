package io.binlogrelay.server.simulation;

import io.binlogrelay.server.config.RelayConfig;
import java.time.Duration;
import java.util.List;

/**
 * What a seed's world is like. Damage comes only with checksums: without them the relay cannot always see it.
 *
 * @param checksums every file has event checksums
 * @param floatingAddress one address follows the primary; else the relays have a list of candidates
 * @param unlogged the source also executes transactions that it does not log. It then calls them purged, and nobody
 *     who has not heard of them can get past a failover or a purge, so those are left out
 * @param failedStarts a source may fail to start at any time, even before the relays' first start, and then calls GTIDs
 *     purged that they lack. In other runs it does so only where that cannot hold up a failover or a purge
 * @param listsFiles each relay's account on MySQL has REPLICATION CLIENT
 * @param renumbering how the only source comes to use file names again
 * @param tampering bits flip, sectors go bad and files vanish in the data folders
 * @param retention the limits of each relay that has no relay below it
 * @param parentsHaveLimits the other relays have those limits too, and may cut off their children
 * @param oneConnection each relay's account on MySQL has MAX_USER_CONNECTIONS 1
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
        boolean unlogged,
        boolean failedStarts,
        boolean listsFiles,
        Renumbering renumbering,
        boolean tampering,
        RelayConfig.Retention retention,
        boolean parentsHaveLimits,
        boolean semiSync,
        boolean syncBeforeServing,
        boolean oneConnection,
        int depth,
        boolean twin,
        RelayConfig.MidTransaction midTransaction,
        int largeEvery) {
    enum Renumbering {
        NEVER,
        /** log_bin changes to another base name, and back. */
        BY_LOG_BIN,
        /**
         * It is restored from a backup, and gets the later transactions back. Damage is left out, since the relay must
         * read its own copies to compare them.
         */
        BY_RESTORE
    }

    static final RelayConfig.Retention KEEP_ALL = new RelayConfig.Retention(null, null, null, Duration.ofSeconds(10));

    static Scenario drawn(Scheduler dice) {
        boolean gtids = !dice.oneIn(6);
        boolean checksums = !dice.oneIn(5);
        boolean unlogged = gtids && dice.oneIn(8);
        Renumbering renumbering = unlogged || !dice.oneIn(4)
                ? Renumbering.NEVER
                : gtids && dice.oneIn(2) ? Renumbering.BY_RESTORE : Renumbering.BY_LOG_BIN;
        boolean mayLoseFiles = gtids && !unlogged && renumbering == Renumbering.NEVER;
        return new Scenario(
                gtids,
                checksums,
                mayLoseFiles && !dice.oneIn(5),
                dice.oneIn(2),
                mayLoseFiles && dice.oneIn(2),
                unlogged,
                renumbering != Renumbering.BY_RESTORE && dice.oneIn(3),
                !dice.oneIn(3),
                renumbering,
                checksums && renumbering != Renumbering.BY_RESTORE && dice.oneIn(2),
                dice.oneIn(2) ? limits(dice) : KEEP_ALL,
                dice.oneIn(2),
                dice.oneIn(2),
                dice.oneIn(4),
                dice.oneIn(8),
                dice.random.nextInt(1, 4),
                dice.oneIn(4),
                dice.anyOf(List.of(RelayConfig.MidTransaction.values())),
                dice.anyOf(List.of(30, 200, 200, 2000, 2000, 2000)));
    }

    /** For relays that share a bucket. Local damage, chains and the source's rarer habits are left to the other runs. */
    static Scenario drawnForArchive(Scheduler dice) {
        boolean gtids = !dice.oneIn(6);
        Renumbering renumbering = !dice.oneIn(4)
                ? Renumbering.NEVER
                : gtids && dice.oneIn(2) ? Renumbering.BY_RESTORE : Renumbering.BY_LOG_BIN;
        boolean mayLoseFiles = gtids && renumbering == Renumbering.NEVER;
        return new Scenario(
                gtids,
                !dice.oneIn(5),
                mayLoseFiles && !dice.oneIn(3),
                dice.oneIn(2),
                mayLoseFiles && dice.oneIn(4),
                false,
                false,
                true,
                renumbering,
                false,
                limits(dice),
                true,
                dice.oneIn(2),
                dice.oneIn(4),
                false,
                1,
                false,
                dice.anyOf(List.of(RelayConfig.MidTransaction.values())),
                dice.anyOf(List.of(200, 2000, 2000)));
    }

    /** Whether each relay can always fetch each file again. */
    boolean keepsEveryFile() {
        return !hasGenerations() && !purges && !hasLimits();
    }

    boolean hasGenerations() {
        return failovers || renumbers();
    }

    boolean renumbers() {
        return renumbering != Renumbering.NEVER;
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
                dice.oneIn(2) ? 20_000L : null,
                Duration.ofSeconds(dice.anyOf(List.of(2, 10, 60))));
    }
}
