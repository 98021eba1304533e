package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.proxy.BucketRequest;
import io.binlogrelay.it.wire.Position;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/** Whether the archive keeps up with a log that grows by 50 MB/s, over several rotations. */
final class ArchiveWrite {
    private static final int FILES = 4;
    private static final int TARGET_MEGABYTES_PER_SECOND = 50;

    /** Packets add 5 bytes to each of a transaction's five events. The rest keeps the pace just above the target. */
    private static final double WIRE_BYTES_PER_SECOND =
            1.01e6 * TARGET_MEGABYTES_PER_SECOND * (Rig.COMMIT_BYTES + 25) / Rig.COMMIT_BYTES;

    private static final int POLL_MILLIS = 200;

    /** @param closed how many files the relay has closed */
    private record Sample(double seconds, long storedBytes, int closed, int recorded, long lagBytes) {}

    private final Rig rig;
    private final DistantBucket bucket;
    private final List<String> names;
    private final List<Sample> samples = new ArrayList<>();

    private ArchiveWrite(Rig rig) {
        this.rig = rig;
        int transactions = (int) (rig.scale.bigFileBytes() / 2 / Rig.COMMIT_BYTES);
        rig.writeHistory(rig::fillWithNoise, Collections.nCopies(FILES, new History.Contents(transactions, 0)));
        names = rig.source.binlogNames();
        bucket = new DistantBucket(rig);
    }

    static void run(Rig rig, boolean encrypted) {
        new ArchiveWrite(rig).run(encrypted);
    }

    private void run(boolean encrypted) {
        PacedLink link = rig.lab.own(new PacedLink(rig.source, WIRE_BYTES_PER_SECOND));
        Relay relay = rig.relay(rig.source).source(link.port());
        (encrypted ? bucket.attachEncrypted(relay) : bucket.attach(relay)).start();
        bucket.proxy.forgetRequests();
        double cpuBefore = Usage.cpuSeconds(relay.pid());
        Sample last = watch(relay, sample -> sample.closed() == FILES);
        double cores = (Usage.cpuSeconds(relay.pid()) - cpuBefore)
                / (last.seconds() - samples.get(0).seconds());
        List<BucketRequest> requests = bucket.proxy.requests();
        watch(relay, sample -> sample.recorded() == FILES);

        String work = encrypted ? "Archiving a busy source, encrypted, " : "Archiving a busy source, ";
        // The last sample of the growth comes some time after its end.
        Sample growing = samples.get(Math.max(0, samples.indexOf(last) - 1));
        Sample first = samples.get(0);
        Figure pace = Figure.once(
                (growing.storedBytes() - first.storedBytes()) / 1e6 / (growing.seconds() - first.seconds()));
        rig.report.row(work + "MB/s of binlog", pace, Report.atLeast(TARGET_MEGABYTES_PER_SECOND, pace));
        reportLag(work);
        rig.report.row(work + "relay's cores", Figure.once(cores), "");
        rig.report.row(work + "peak resident MiB", Figure.once(Usage.peakResidentMib(relay.pid())), "");
        ArchiveRequests.report(
                rig,
                "At " + TARGET_MEGABYTES_PER_SECOND + " MB/s" + (encrypted ? ", encrypted" : ""),
                requests,
                last.seconds() - first.seconds());
    }

    /** These figures are over the files, and their targets hold for the worst one. */
    private void reportLag(String work) {
        Rounds<Integer> files = new Rounds<>(IntStream.range(0, FILES).boxed().toList());
        double bytesPerSecond = TARGET_MEGABYTES_PER_SECOND * 1e6;
        Figure lag = files.of(file -> samples.stream()
                .filter(sample -> sample.closed() == file)
                .mapToDouble(sample -> sample.lagBytes() / bytesPerSecond)
                .max()
                .orElse(0));
        long bound = DistantBucket.INTERVAL.multipliedBy(3).toSeconds();
        rig.report.row(
                work + "most lag during a file, s of binlog",
                lag,
                Report.verdict("always under " + bound, lag.highest() < bound));
        Figure toRecord = files.of(
                file -> firstTime(sample -> sample.recorded() > file) - firstTime(sample -> sample.closed() > file));
        Figure perFile = Figure.once(rig.logBytes() / bytesPerSecond / FILES);
        rig.report.row(
                work + "s from a file's end to its record",
                toRecord,
                "to the next file's end",
                perFile,
                Report.verdict("always sooner", toRecord.highest() < perFile.median()));
    }

    private double firstTime(Predicate<Sample> condition) {
        return samples.stream().filter(condition).findFirst().orElseThrow().seconds();
    }

    /** Returns the first sample that meets the condition. */
    private Sample watch(Relay relay, Predicate<Sample> until) {
        long began = System.nanoTime();
        while (samples.isEmpty() || !until.test(samples.get(samples.size() - 1))) {
            if (System.nanoTime() - began > Lab.PATIENCE.multipliedBy(FILES).toNanos()) {
                throw rig.lab.failure("the archive has got no further than " + samples.get(samples.size() - 1));
            }
            Unchecked.run(() -> Thread.sleep(POLL_MILLIS));
            samples.add(sample(relay));
        }
        return samples.get(samples.size() - 1);
    }

    private Sample sample(Relay relay) {
        Position end = relay.position();
        double seconds = System.nanoTime() / 1e9;
        int closed = names.indexOf(end.file());
        long stored = end.offset()
                + names.subList(0, closed).stream()
                        .mapToLong(name -> rig.source.binlog(name).toFile().length())
                        .sum();
        return new Sample(seconds, stored, closed, bucket.records().size(), DistantBucket.lagBytes(relay));
    }
}
