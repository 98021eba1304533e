package io.binlogrelay.it.bench;

import static java.util.stream.Collectors.averagingDouble;

import java.util.List;
import java.util.function.ToDoubleFunction;

/** What it took a server to send the log. Gigabytes are those of the packets, before any compression. */
record Cost(double cpuPerGigabyte, double gigabytesPerSecond, double wirePercent) {
    /** Runs the load to its end, and closes it. */
    static Cost of(long serverPid, Load load) {
        return of(serverPid, load, Load.Result::gigabytes);
    }

    /** The same by the gigabytes of binlog that the streams cover together, however little of it is sent. */
    static Cost ofCovered(long serverPid, Load load, double gigabytes) {
        return of(serverPid, load, any -> gigabytes);
    }

    private static Cost of(long serverPid, Load load, ToDoubleFunction<Load.Result> work) {
        try (load) {
            double cpuBefore = Usage.cpuSeconds(serverPid);
            load.begin();
            Load.Result result = load.result();
            double cpu = Usage.cpuSeconds(serverPid) - cpuBefore;
            double gigabytes = work.applyAsDouble(result);
            return new Cost(cpu / gigabytes, gigabytes / result.seconds(), 100 * result.wireGigabytes() / gigabytes);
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
