package io.binlogrelay.it.bench;

import java.time.Duration;

/**
 * How big the benchmark is.
 *
 * @param transactions of the log that streams catch up on
 * @param liveCommits in one round of a live measurement
 * @param warmUpCommits sent at full speed before those rounds, so that the JIT has compiled the live path
 * @param storm streams that connect at once
 */
record Scale(
        int rounds, int transactions, int liveCommits, int warmUpCommits, int fanOut, int crowd, int storm, int files) {
    static final Scale FULL = new Scale(3, 200_000, 800, 30_000, 1000, 10_000, 5000, 1000);
    static final Scale QUICK = new Scale(1, 2000, 40, 50, 40, 100, 40, 20);

    /** A multiple of the log that streams catch up on: 1 GiB, as mysqld's max_binlog_size, at full scale. */
    long bigFileBytes() {
        return (1L << 30) * transactions / FULL.transactions;
    }

    boolean isQuick() {
        return transactions == QUICK.transactions;
    }

    Duration liveRound() {
        return Duration.ofSeconds(liveCommits).dividedBy(Live.COMMITS_PER_SECOND);
    }

    Scale withRounds(int count) {
        return new Scale(count, transactions, liveCommits, warmUpCommits, fanOut, crowd, storm, files);
    }
}
