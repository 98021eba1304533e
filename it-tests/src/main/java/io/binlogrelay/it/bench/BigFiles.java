package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.zip.CRC32C;

/**
 * Readers of 24 files of mysqld's default size, with and without the page cache. Their indexes all fit in the relay's
 * index cache. What they read is ordinary transactions that lie on the disk. The rest of each file is rows of zeros,
 * which are holes on the disk and give the index its real size.
 */
final class BigFiles {
    private static final int FILES = 24;
    private static final int WARM_UP_ROUNDS = 5;
    private static final double TARGET = 0.4;
    private static final long SPARE_BYTES = 1L << 30;

    private record Round(Cost cost, double readPerSent, double fromDiskPerSent) {}

    private final Rig rig;
    private final int transactionsEach;
    private final int transactionsInFirst;
    private final Relay relay;

    private BigFiles(Rig rig) {
        this.rig = rig;
        transactionsEach = rig.scale.transactions() / 2;
        transactionsInFirst = (int) (rig.scale.bigFileBytes() / Rig.COMMIT_BYTES);
        // A server reads ahead of its client, and must find ordinary transactions there too.
        int stored = transactionsEach * 5 / 4;
        requireSpace(rig.scale.bigFileBytes() * 2 + (long) FILES * stored * Rig.COMMIT_BYTES + SPARE_BYTES);
        // This gives the data folder its manifest.
        relay = rig.caughtUp(rig.relay(rig.source));
        relay.stop();
        List<History.Contents> files = new ArrayList<>(List.of(new History.Contents(transactionsInFirst, 0)));
        files.addAll(Collections.nCopies(FILES - 1, new History.Contents(stored, rig.scale.bigFileBytes())));
        // The relay's start reads its newest file, so that is a small one.
        files.add(new History.Contents(1, 0));
        rig.writeHistory(files);
        Unchecked.run(() -> linkIntoStore(files.size()));
        rig.caughtUp(relay);
        History.starts(FILES).parallelStream().forEach(this::buildIndex);
    }

    static void run(Rig rig) {
        BigFiles part = new BigFiles(rig);
        for (int i = 0; i < WARM_UP_ROUNDS; i++) {
            part.many(part.relay);
        }
        List<Rounds<Round>> rounds = rig.alternate(List.of(
                () -> part.many(part.relay),
                () -> part.many(rig.source),
                () -> part.lone(part.cold(part.relay, 1)),
                () -> part.lone(part.cold(rig.source, 1)),
                () -> part.many(part.cold(part.relay, FILES)),
                () -> part.many(part.cold(rig.source, FILES))));
        String size = rig.scale.bigFileBytes() >= 1 << 30 ? (rig.scale.bigFileBytes() >> 30) + " GiB" : "little size";
        String many = "24 readers of 24 files of " + size;
        part.compare(many, rounds.get(0), rounds.get(1));
        Figure read = rounds.get(0).of(Round::readPerSent);
        Figure theirRead = rounds.get(1).of(Round::readPerSent);
        rig.report.rowAtMost(many + ", bytes read per byte sent", read, "mysqld", theirRead, 1.05);
        part.compare(many + ", cold", rounds.get(4), rounds.get(5));
        rig.report.row(
                many + ", cold, bytes from the disk per byte sent",
                rounds.get(4).of(Round::fromDiskPerSent),
                "mysqld",
                rounds.get(5).of(Round::fromDiskPerSent),
                "");
        part.compare("A lone reader of a file of " + size + ", cold", rounds.get(2), rounds.get(3));
    }

    private void compare(String work, Rounds<Round> ours, Rounds<Round> theirs) {
        Cost.compare(rig.report, work, ours.map(Round::cost), "mysqld", theirs.map(Round::cost), TARGET);
    }

    private void requireSpace(long bytes) {
        if (rig.source.dataDir().toFile().getUsableSpace() < bytes) {
            throw new IllegalStateException(
                    "The part big-files needs %d MiB free in %s".formatted(bytes >> 20, rig.source.dataDir()));
        }
    }

    /** Both servers then read the same inodes. docs/store-format.md describes the link files. */
    private void linkIntoStore(int files) throws IOException {
        for (Path old : Folders.walk(relay.binlog(""))) {
            if (old.getFileName().toString().startsWith("binlog.")) {
                Files.delete(old);
            }
        }
        String previous = "";
        for (Position start : History.starts(files)) {
            Files.createLink(relay.binlog(start.file()), rig.source.binlog(start.file()));
            long previousSize = previous.isEmpty() ? 0 : Files.size(relay.binlog(previous));
            String link = "begun=%s\nprevious_file=%s\nprevious_size=%s\nseries=0\n"
                    .formatted(System.currentTimeMillis() / 1000, previous, previousSize);
            CRC32C crc = new CRC32C();
            crc.update(link.getBytes(US_ASCII));
            Files.writeString(relay.binlog(start.file() + ".link"), "# crc32c %08x\n".formatted(crc.getValue()) + link);
            previous = start.file();
        }
    }

    /** The first dump of a file makes the relay check all of it, and save its index. */
    private void buildIndex(Position start) {
        try (DumpClient client = DumpClient.connect(relay.port())) {
            client.dump(Dump.from(start)).readUntil(event -> event.type().startsTransaction());
        }
        evict(rig.source.binlog(start.file()));
    }

    private Server cold(Server server, int files) {
        for (Position start : History.starts(files)) {
            evict(rig.source.binlog(start.file()));
        }
        return server;
    }

    /** With no blocks to copy, dd calls posix_fadvise with DONTNEED for the whole file. */
    private static void evict(Path file) {
        Program.run("dd", "if=" + file, "iflag=nocache", "count=0").orFail();
    }

    private Round many(Server server) {
        return read(server, History.starts(FILES), transactionsEach);
    }

    private Round lone(Server server) {
        return read(server, History.starts(1), transactionsInFirst);
    }

    private Round read(Server server, List<Position> starts, int transactions) {
        long dumpsBefore = rig.source.dumpThreads();
        long sentBefore = server.globalStatus("Bytes_sent");
        double readBefore = Usage.readMib(server.pid());
        double diskBefore = Usage.readFromDiskMib(server.pid());
        Cost cost = Cost.of(server.pid(), Load.some(rig.tools, server, starts, transactions));
        rig.lab.await("the source to drop closed streams", () -> rig.source.dumpThreads() <= dumpsBefore);
        double sentMib = (server.globalStatus("Bytes_sent") - sentBefore) / (double) (1 << 20);
        return new Round(
                cost,
                (Usage.readMib(server.pid()) - readBefore) / sentMib,
                (Usage.readFromDiskMib(server.pid()) - diskBefore) / sentMib);
    }
}
