package io.binlogrelay.it.bench;

import com.google.gson.JsonObject;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Position;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/** One reader of files that are only in the bucket, beside one of the same files on a relay's disk. */
final class ArchiveRead {
    /** They follow one large file, which is for the lookup. So the reader gains nothing from that. */
    private static final int FILES = 4;

    private static final int TARGET_MEGABYTES_PER_SECOND = 100;
    private static final int TARGET_FIRST_EVENT_MILLIS = 500;

    private record Round(double firstEventMillis, double megabytesPerSecond, double cpuPerGigabyte) {}

    private final Rig rig;
    private final int inLargeFile;
    private final long readBytes;

    private ArchiveRead(Rig rig) {
        this.rig = rig;
        inLargeFile = (int) (rig.scale.bigFileBytes() / Rig.COMMIT_BYTES);
        List<History.Contents> files = new ArrayList<>(List.of(new History.Contents(inLargeFile, 0)));
        files.addAll(Collections.nCopies(FILES, new History.Contents(rig.scale.transactions(), 0)));
        rig.writeHistory(rig::fillWithNoise, files);
        readBytes = rig.source.binlogNames().subList(1, 1 + FILES).stream()
                .mapToLong(name -> rig.source.binlog(name).toFile().length())
                .sum();
    }

    static void run(Rig rig) {
        new ArchiveRead(rig).run();
    }

    private void run() {
        DistantBucket plain = new DistantBucket(rig);
        DistantBucket encrypted = new DistantBucket(rig);
        Relay ofPlain = offloaded(plain.attach(rig.relay(rig.source)), plain, "");
        Relay ofEncrypted = offloaded(encrypted.attachEncrypted(rig.relay(rig.source)), encrypted, ", encrypted");
        // Its summaries would still be in the making, where the others have no local file to summarise.
        Relay local = rig.caughtUp(rig.relay(rig.source).jvmFlags(Ingest.NO_SUMMARIES));
        local.stop();
        JsonObject record = plain.document(plain.records().get(0));
        rig.report.row(
                "Bytes of binlog per byte in the bucket",
                Figure.once(record.get("size").getAsDouble()
                        / record.get("object_size").getAsDouble()),
                "");

        List<Rounds<Round>> rounds = rig.alternate(
                List.of(() -> fromBucket(ofPlain), () -> fromBucket(ofEncrypted), () -> readAndStop(local.start())));

        report("A reader from the bucket", rounds.get(0), rounds.get(2));
        report("A reader from the bucket, encrypted", rounds.get(1), rounds.get(2));
    }

    /** Returns the relay stopped, with only the active file on its disk. */
    private Relay offloaded(Relay relay, DistantBucket bucket, String how) {
        long launched = System.nanoTime();
        relay.launch();
        bucket.awaitRecords(1 + FILES);
        double speed = rig.logBytes() * 1e3 / (System.nanoTime() - launched);
        rig.report.row("A new relay fetches and archives a backlog" + how + ", MB/s", Figure.once(speed), "");
        DistantBucket.awaitShipped(relay);
        relay.exec("PURGE BINARY LOGS TO '" + rig.source.position().file() + "'");
        for (Position start : History.starts(1 + FILES)) {
            if (Files.exists(relay.binlog(start.file()))) {
                throw rig.lab.failure(start.file() + " is still on the relay's disk");
            }
        }
        relay.stop();
        return relay;
    }

    /** A new process uses none of the windows and indexes that the last one fetched. */
    private Round fromBucket(Relay relay) {
        DistantBucket.awaitShipped(relay.start());
        return readAndStop(relay);
    }

    private Round readAndStop(Relay relay) {
        double firstEventMillis = Launch.millisToNext(rig.lab, relay, rig.source.uuid(), inLargeFile / 2);
        double gigabytes = readBytes / 1e9;
        List<Position> start = History.starts(2).subList(1, 2);
        Cost cost = Cost.ofCovered(
                relay.pid(), Load.some(rig.tools, relay, start, FILES * rig.scale.transactions()), gigabytes);
        relay.stop();
        return new Round(firstEventMillis, 1e3 * cost.gigabytesPerSecond(), cost.cpuPerGigabyte());
    }

    private void report(String work, Rounds<Round> bucket, Rounds<Round> local) {
        String peer = "local files";
        Figure speed = bucket.of(Round::megabytesPerSecond);
        Figure first = bucket.of(Round::firstEventMillis);
        rig.report.row(
                work + ", MB/s",
                speed,
                peer,
                local.of(Round::megabytesPerSecond),
                Report.atLeast(TARGET_MEGABYTES_PER_SECOND, speed));
        rig.report.row(
                work + ", CPU-s per GB", bucket.of(Round::cpuPerGigabyte), peer, local.of(Round::cpuPerGigabyte), "");
        rig.report.row(
                work + ", ms to its first transaction",
                first,
                peer,
                local.of(Round::firstEventMillis),
                Report.below(TARGET_FIRST_EVENT_MILLIS, first));
    }
}
