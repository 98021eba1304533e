package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Relay;
import java.util.List;
import java.util.function.ToDoubleFunction;

/** How soon a relay with an empty disk serves from an archive of 100,000 files, beside one of three. The source is gone. */
final class ArchiveStart {
    private static final int REAL_FILES = 3;
    private static final int TRANSACTIONS_PER_REAL_FILE = 2000;
    private static final int TARGET_SECONDS = 10;

    /** @param restartLookupMillis of a client that asks for an archived file as soon as the restarted relay serves */
    private record Round(
            double seconds,
            long requests,
            double residentMib,
            double heapMib,
            double restartSeconds,
            double restartLookupMillis) {}

    private final Rig rig;
    private final String uuid;

    /** The worst case: full pages, the longest short one, and then one record too few for the next. */
    private final int files;

    private final int oldestReal;
    private final long gtidsBefore;

    private ArchiveStart(Rig rig) {
        this.rig = rig;
        uuid = rig.source.uuid();
        files = 100 * rig.scale.files() + (rig.scale.isQuick() ? 2 * REAL_FILES : EarlierRecords.PER_PAGE - 1);
        oldestReal = files - REAL_FILES + 1;
        gtidsBefore = (oldestReal - 1) * EarlierRecords.TRANSACTIONS_PER_FILE;
    }

    static void run(Rig rig) {
        new ArchiveStart(rig).run();
    }

    private void run() {
        writeNewestFiles();
        DistantBucket many = new DistantBucket(rig);
        DistantBucket few = new DistantBucket(rig);
        Relay ofMany = archived(many);
        Relay ofFew = archived(few);
        rig.source.kill();
        EarlierRecords.add(many, oldestReal, uuid);

        List<Rounds<Round>> rounds =
                rig.alternate(List.of(() -> start(ofMany, many, files), () -> start(ofFew, few, REAL_FILES)));

        String empty = "An empty relay and %,d archived files, ".formatted(files);
        Figure seconds = rounds.get(0).of(Round::seconds);
        compare(
                empty + "s from launch to an archived transaction",
                rounds,
                Round::seconds,
                Report.below(TARGET_SECONDS, seconds));
        compare(empty + "requests until then", rounds, Round::requests, "");
        compare(empty + "resident MiB", rounds, Round::residentMib, "");
        compare(empty + "live heap MiB", rounds, Round::heapMib, "");
        compare("Its restart, s from launch to a local transaction", rounds, Round::restartSeconds, "");
        compare("Right after that, ms to an archived transaction", rounds, Round::restartLookupMillis, "");
    }

    /** The source's files and GTIDs get the numbers that they would have after so long a past. */
    private void writeNewestFiles() {
        rig.source.exec(
                "RESET BINARY LOGS AND GTIDS TO " + (oldestReal - 1),
                "SET GLOBAL gtid_purged = '%s:1-%d'".formatted(uuid, gtidsBefore));
        if (!rig.source.position().file().equals(History.name(oldestReal))) {
            rig.source.rotate();
        }
        rig.source.purgeAllButNewest();
        for (int i = 0; i < REAL_FILES; i++) {
            rig.fillWithNoise(TRANSACTIONS_PER_REAL_FILE);
            rig.source.rotate();
        }
        rig.fillWithNoise(TRANSACTIONS_PER_REAL_FILE);
    }

    private Relay archived(DistantBucket bucket) {
        Relay relay = rig.caughtUp(bucket.attach(rig.relay(rig.source)));
        bucket.awaitRecords(REAL_FILES);
        relay.stop();
        return relay;
    }

    private Round start(Relay relay, DistantBucket bucket, int archived) {
        long inArchivedFile = gtidsBefore + TRANSACTIONS_PER_REAL_FILE / 2;
        Folders.delete(relay.dataDir());
        bucket.proxy.forgetRequests();
        Launch launch = Launch.of(rig.lab, relay, uuid, inArchivedFile);
        long requests = bucket.proxy.requests().size();
        double residentMib = Usage.residentMib(relay.pid());
        double heapMib = Usage.liveHeapMib(relay.pid());
        requireArchived(relay, archived);
        relay.stop();
        Launch restart = Launch.of(rig.lab, relay, uuid, inArchivedFile + REAL_FILES * TRANSACTIONS_PER_REAL_FILE);
        double lookupMillis = Launch.millisToNext(rig.lab, relay, uuid, inArchivedFile);
        requireArchived(relay, archived);
        relay.stop();
        return new Round(launch.seconds(), requests, residentMib, heapMib, restart.seconds(), lookupMillis);
    }

    /** A relay that took the written records for damaged ones would start too, with gaps. */
    private void requireArchived(Relay relay, int archived) {
        List<String> counts = relay.http("/metrics")
                .body()
                .lines()
                .filter(line -> line.matches("\\w+_archive_(missing_)?files .*"))
                .map(line -> line.replaceAll(".* |\\.0$", ""))
                .toList();
        if (!counts.equals(List.of(Integer.toString(archived), "0"))) {
            throw rig.lab.failure(
                    "%s has %s archived and missing files, not %d and 0".formatted(relay.name(), counts, archived));
        }
    }

    private void compare(String measure, List<Rounds<Round>> rounds, ToDoubleFunction<Round> of, String target) {
        rig.report.row(
                measure,
                rounds.get(0).of(of),
                REAL_FILES + " files",
                rounds.get(1).of(of),
                target);
    }
}
