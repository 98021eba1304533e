package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Which of the relay's threads read an old file, as the kernel counts it. */
class PageCacheIT {
    @AutoClose
    static final Lab LAB = new Lab();

    @Test
    void eventLoopsReadWhatIsInThePageCacheAndLeaveTheRestToTheDiskThreads() throws IOException {
        Mysql source = LAB.source();
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (text TEXT) ENGINE = BLACKHOLE");
        Position start = Position.startOf(source.rotate());
        for (int i = 0; i < 400; i++) {
            source.exec("INSERT INTO d.t VALUES (REPEAT(SHA(RAND()), 1000))");
        }
        source.rotate();
        List<Transaction> expected = Transaction.split(
                DumpClient.fetch(source.port(), Dump.from(start)).events());
        Relay relay = LAB.relay(source).set("cache_size", "1MiB");
        relay.start().awaitCaughtUp(source);
        Path file = relay.binlog(start.file());
        long size = Files.readAllBytes(file).length; // This also puts it in the page cache.
        assumeTrue(
                Set.of("ext4", "xfs", "btrfs").contains(Files.getFileStore(file).type()));
        // The last blocks that were written are in the relay's own memory.
        long fromTheFile = size - (5 << 20);

        long before = readBy(relay, "client");
        assertThat(Transaction.split(
                        DumpClient.fetch(relay.port(), Dump.from(start)).events()))
                .isEqualTo(expected);
        assertThat(readBy(relay, "client") - before).isGreaterThan(fromTheFile / 2);

        Program.run("dd", "if=" + file, "iflag=nocache", "count=0").orFail();
        before = readBy(relay, "client");
        long diskBefore = readBy(relay, "disk");
        assertThat(Transaction.split(
                        DumpClient.fetch(relay.port(), Dump.from(start)).events()))
                .isEqualTo(expected);
        assertThat(readBy(relay, "disk") - diskBefore).isGreaterThan(fromTheFile);
        assertThat(readBy(relay, "client") - before).isLessThan(100_000);

        relay.stop();
        relay.jvmFlags("-Djna.tmpdir=/dev/null/unusable").start();
        assertThat(Transaction.split(
                        DumpClient.fetch(relay.port(), Dump.from(start)).events()))
                .isEqualTo(expected);
        relay.awaitLog("JNA could not be loaded: /dev/null/unusable is not writable");
        assertThat(relay.log()).doesNotContain("Exception");
    }

    /** The bytes that read calls have returned to the threads whose names begin so. */
    private static long readBy(Relay relay, String threads) throws IOException {
        long bytes = 0;
        try (DirectoryStream<Path> tasks = Files.newDirectoryStream(Path.of("/proc/" + relay.pid(), "task"))) {
            for (Path task : tasks) {
                if (Files.readString(task.resolve("comm")).startsWith(threads)) {
                    bytes += Long.parseLong(
                            Files.readAllLines(task.resolve("io")).get(0).substring("rchar: ".length()));
                }
            }
        }
        return bytes;
    }
}
