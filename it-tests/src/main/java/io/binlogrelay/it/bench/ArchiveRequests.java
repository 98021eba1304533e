package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.BucketRequest;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.stream.Collectors;

/** What a relay asks of the bucket, which is what a cloud charges for. */
final class ArchiveRequests {
    private static final int COMMITS_PER_SECOND = 10;
    private static final int SECONDS_PER_ROUND = 20;
    private static final double SECONDS_PER_HOUR = 3600;

    private ArchiveRequests() {}

    /** An idle relay and a busy one side by side, each with a source and an archive of its own. */
    static void run(Rig rig) {
        Mysql quiet = rig.lab.source();
        quiet.exec("CREATE DATABASE bench");
        rig.fill(1);
        DistantBucket idle = new DistantBucket(rig);
        DistantBucket busy = new DistantBucket(rig);
        List<Relay> relays = List.of(
                idle.attach(rig.relay(quiet)).launch(),
                busy.attach(rig.relay(rig.source)).launch());
        relays.forEach(relay -> DistantBucket.awaitShipped(relay.awaitReady()));
        idle.proxy.forgetRequests();
        busy.proxy.forgetRequests();

        long began = System.nanoTime();
        int seconds = rig.scale.isQuick() ? 2 : rig.scale.rounds() * SECONDS_PER_ROUND;
        rig.commit(seconds * COMMITS_PER_SECOND, COMMITS_PER_SECOND);
        double counted = (System.nanoTime() - began) / 1e9;

        report(rig, "Idle", idle.proxy.requests(), counted);
        report(rig, "At " + COMMITS_PER_SECOND + " commits/s", busy.proxy.requests(), counted);
    }

    /** Scales the requests of that many seconds to an hour. A kind that did not occur is not named. */
    static void report(Rig rig, String work, List<BucketRequest> requests, double seconds) {
        Map<String, Long> counts = requests.stream()
                .collect(Collectors.groupingBy(ArchiveRequests::kindOf, TreeMap::new, Collectors.counting()));
        String kinds = counts.entrySet().stream()
                .map(kind -> Figure.format(kind.getValue() * SECONDS_PER_HOUR / seconds) + " " + kind.getKey())
                .collect(Collectors.joining(", "));
        String measure = "%s, requests per hour, from %d in %.0f s".formatted(work, requests.size(), seconds);
        rig.report.row(measure, kinds.isEmpty() ? "none" : kinds);
    }

    /** Each step of a multipart upload costs what a PUT does. */
    private static String kindOf(BucketRequest request) {
        return request.isList() ? "LIST" : request.method().equals("POST") ? "PUT" : request.method();
    }
}
