package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Shipments.MIB;
import static io.binlogrelay.it.archive.Shipments.awaitObject;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static io.binlogrelay.it.archive.Shipments.closeFile;
import static io.binlogrelay.it.archive.Shipments.keepingLittle;
import static io.binlogrelay.it.archive.Shipments.keys;
import static io.binlogrelay.it.archive.Shipments.writeNoise;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import java.util.Arrays;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Objects are damaged after the relay has verified them and removed its own copies. */
class DamagedObjectIT {
    @AutoClose
    final Lab lab = new Lab();

    final Mysql source = lab.source();
    final ObjectStore bucket = lab.bucket();
    final Relay relay = keepingLittle(lab.relay(source)).archive(bucket);
    final Relay follower = lab.relay().archive(bucket);
    /** Each file's object. */
    final Map<String, String> damaged = new LinkedHashMap<>();

    @Test
    void noBadByteIsServedAndTheSourceMendsTheBucket() {
        relay.start();
        damageObjects();
        follower.start();
        damaged.forEach(this::assertRefusedWithoutASource);

        // It may still have the newest bytes in memory.
        relay.restart();
        assertServedAlike(relay, source, Dump.excluding(""));
        assertThat(relay.globalStatus("Relay_archive_damaged_objects")).isEqualTo(damaged.size());
        for (String file : damaged.keySet()) {
            lab.await(
                    "a second record of " + file,
                    () -> keys(bucket, "records/", file).size() == 2);
        }
        lab.await(
                "the follower to find the new copies",
                () -> DumpClient.fetch(follower.port(), Dump.excluding("")).errorCode() == 0);
        assertServedAlike(follower, source, Dump.excluding(""));
    }

    private void damageObjects() {
        closeFile(source);
        String flipped = archiveFile();
        String truncated = archiveFile();
        String one = archiveFile();
        String other = archiveFile();
        String deleted = archiveFile();
        // Here no checksum of zstd's helps.
        relay.set("archive.compression", "none").reloadAndWait();
        String plain = archiveFile();
        closeFile(source);
        awaitOnlyOpenFileOnDisk(relay, source);

        for (String key : List.of(flipped, plain)) {
            byte[] bytes = bucket.get(key);
            bytes[bytes.length / 2] ^= 1;
            bucket.put(key, bytes);
        }
        bucket.put(truncated, Arrays.copyOf(bucket.get(truncated), MIB / 2));
        byte[] ofOne = bucket.get(one);
        bucket.put(one, bucket.get(other));
        bucket.put(other, ofOne);
        bucket.delete(deleted);
    }

    /** Returns the key of a new file of several blocks. */
    private String archiveFile() {
        writeNoise(source, 4, MIB / 4);
        String file = closeFile(source);
        damaged.put(file, awaitObject(lab, bucket, file));
        return damaged.getOrDefault(file, "");
    }

    private void assertRefusedWithoutASource(String file, String key) {
        DumpResult result = DumpClient.fetch(follower.port(), Dump.from(Position.startOf(file)));
        assertThat(result.errorMessage()).startsWith("ERROR 1236").contains(key);
        List<Event> served =
                result.events().stream().filter(event -> !event.isFakeRotate()).toList();
        assertThat(served).isEqualTo(BinlogFile.events(source.binlog(file)).subList(0, served.size()));
    }
}
