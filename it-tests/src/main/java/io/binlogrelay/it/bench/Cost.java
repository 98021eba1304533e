package io.binlogrelay.it.bench;

import static java.util.stream.Collectors.averagingDouble;

import java.util.List;

/** What it took a server to send the log. Gigabytes are those of the packets, before any compression. */
record Cost(double cpuPerGigabyte, double gigabytesPerSecond, double wirePercent) {
    /** Runs the load to its end, and closes it. */
    static Cost of(long serverPid, Load load) {
        try (load) {
            double cpuBefore = Usage.cpuSeconds(serverPid);
            load.begin();
            Load.Result result = load.result();
            double cpu = Usage.cpuSeconds(serverPid) - cpuBefore;
            return new Cost(
                    cpu / result.gigabytes(),
                    result.gigabytes() / result.seconds(),
                    100 * result.wireGigabytes() / result.gigabytes());
        }
    }

    /** Of passes over the same bytes. */
    static Cost mean(List<Cost> passes) {
        return new Cost(
                passes.stream().collect(averagingDouble(Cost::cpuPerGigabyte)),
                1 / passes.stream().collect(averagingDouble(pass -> 1 / pass.gigabytesPerSecond())),
                passes.stream().collect(averagingDouble(Cost::wirePercent)));
    }

    /** Returns the row for the processor time. */
    static Row compare(
            Report report, String work, Rounds<Cost> relay, String peerName, Rounds<Cost> peer, double target) {
        Figure ours = relay.of(Cost::cpuPerGigabyte);
        Figure theirs = peer.of(Cost::cpuPerGigabyte);
        Row cpu = report.rowAtMost(work + ", CPU-s per GB", ours, peerName, theirs, target);
        report.row(
                work + ", GB/s", relay.of(Cost::gigabytesPerSecond), peerName, peer.of(Cost::gigabytesPerSecond), "");
        return cpu;
    }
}
