package io.binlogrelay.it.bench;

/** What it took a server to send the log. */
record Cost(double cpuPerGigabyte, double gigabytesPerSecond) {
    /** Runs the load to its end, and closes it. */
    static Cost of(long serverPid, Load load) {
        try (load) {
            double cpuBefore = Usage.cpuSeconds(serverPid);
            load.begin();
            Load.Result result = load.result();
            double cpu = Usage.cpuSeconds(serverPid) - cpuBefore;
            return new Cost(cpu / result.gigabytes(), result.gigabytes() / result.seconds());
        }
    }

    static void compare(
            Report report, String work, Rounds<Cost> relay, String peerName, Rounds<Cost> peer, double target) {
        Figure ours = relay.of(Cost::cpuPerGigabyte);
        Figure theirs = peer.of(Cost::cpuPerGigabyte);
        report.row(work + ", CPU-s per GB", ours, peerName, theirs, Report.ratioAtMost(target, ours, theirs));
        report.row(
                work + ", GB/s", relay.of(Cost::gigabytesPerSecond), peerName, peer.of(Cost::gigabytesPerSecond), "");
    }
}
