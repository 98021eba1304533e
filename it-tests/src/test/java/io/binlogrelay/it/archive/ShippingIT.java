package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Shipments.MIB;
import static io.binlogrelay.it.archive.Shipments.awaitObject;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static io.binlogrelay.it.archive.Shipments.awaitShipped;
import static io.binlogrelay.it.archive.Shipments.awaitState;
import static io.binlogrelay.it.archive.Shipments.closeFile;
import static io.binlogrelay.it.archive.Shipments.keepingLittle;
import static io.binlogrelay.it.archive.Shipments.keys;
import static io.binlogrelay.it.archive.Shipments.writeNoise;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A relay that has run without an archive is given one. Stock programs judge what reaches the bucket. */
class ShippingIT {
    private static final String SDK = "software.amazon.";
    /** The flag in a file's first event that mysqld keeps set while it writes the file. */
    private static final int IN_USE_OFFSET = 21;

    @AutoClose
    final Lab lab = new Lab();

    final Mysql source = lab.source();
    final ObjectStore bucket = lab.bucket();
    final BucketProxy link = lab.proxy(bucket);
    final StockRecovery stock = new StockRecovery(lab, bucket);
    final Path oldKey = StockRecovery.newKey(lab, "old");
    final Path newKey = StockRecovery.newKey(lab, "new");
    final Path classLog = lab.folder("jvm").resolve("classes");
    final Relay relay = lab.relay(source).jvmFlags("-Xlog:class+load:file=" + classLog + "::filecount=0");

    @Test
    void theBucketGetsTheExactBinlogThroughReloadsAndStops() throws IOException {
        String backlog = closeFile(source);
        loadsNoSdkWithoutAnArchive();
        shipsOnceAReloadBringsAKeyThatMayWrite();
        assertThat(stock.closedFile(awaitObject(lab, bucket, backlog), oldKey)).isEqualTo(bytesOf(backlog));
        shipsTheOpenFileInPartsAndThenWhole();
        aNewAgeKeyEncryptsAndTheOldOneStillDecrypts();
        aCleanStopShipsWhatIsLeft();
        withoutCompressionOrKeyAnObjectIsTheBinlog();
        aBlackHoleDoesNotPreventAStop();
    }

    private void loadsNoSdkWithoutAnArchive() {
        relay.start().awaitCaughtUp(source);
        assertServedAlike(relay, source, Dump.from(Position.FIRST));
        assertThat(relay.http("/status.json").statusCode()).isEqualTo(200);
        assertThat(relay.http("/metrics").statusCode()).isEqualTo(200);
        relay.reloadAndWait();
        assertThat(relay.stop()).isZero();
        assertThat(Program.text(classLog).lines()).isNotEmpty().noneMatch(line -> line.contains(SDK));
    }

    private void shipsOnceAReloadBringsAKeyThatMayWrite() {
        relay.archive(bucket, link.port())
                .archiveKey(ObjectStore.READER)
                .set("archive.key_file", oldKey)
                .start();
        awaitState(relay, "retrying");
        assertThat(Program.text(classLog).lines()).anyMatch(line -> line.contains(SDK));
        assertThat(bucket.list("")).isEmpty();

        relay.archiveKey(ObjectStore.WRITER).reloadAndWait();
        awaitShipped(relay, source);
    }

    private void shipsTheOpenFileInPartsAndThenWhole() throws IOException {
        String open = source.position().file();
        for (int bytes : List.of(10, MIB, 1000)) {
            writeNoise(source, 1, bytes);
            awaitShipped(relay, source);
        }
        assertThat(keys(bucket, "parts/", open)).hasSizeGreaterThan(3);
        assertThat(stock.openFile(open, oldKey)).isEqualTo(bytesOf(open));

        // Too large for one piece of an upload.
        writeNoise(source, 17, MIB);
        source.rotate();
        assertThat(stock.closedFile(awaitObject(lab, bucket, open), oldKey)).isEqualTo(bytesOf(open));
        assertThat(link.requests()).anyMatch(request -> request.query().contains("partNumber=2"));
    }

    private void aNewAgeKeyEncryptsAndTheOldOneStillDecrypts() throws IOException {
        Path both = Files.writeString(lab.folder("keys").resolve("both"), Program.text(newKey) + Program.text(oldKey));
        keepingLittle(relay)
                .set("archive.key_file", both)
                .unset("source.max_backoff")
                .reloadAndWait();
        String file = closeFile(source);
        String key = awaitObject(lab, bucket, file);
        assertThat(stock.closedFile(key, newKey)).isEqualTo(bytesOf(file));
        assertThatThrownBy(() -> stock.closedFile(key, oldKey)).hasMessageContaining("no identity matched");

        awaitOnlyOpenFileOnDisk(relay, source);
        assertServedAlike(relay, source, Dump.from(Position.FIRST));
    }

    private void aCleanStopShipsWhatIsLeft() throws IOException {
        relay.set("archive.interval", "1h").restart();
        awaitState(relay, "shipping");
        RowWriter.write(source, 3);
        relay.awaitCaughtUp(source);
        assertThat(relay.globalStatus("Relay_archive_lag_bytes")).isPositive();

        assertThat(relay.stop()).isZero();
        String open = source.position().file();
        assertThat(stock.openFile(open, newKey)).isEqualTo(bytesOf(open));
    }

    private void withoutCompressionOrKeyAnObjectIsTheBinlog() throws IOException {
        ObjectStore plain = lab.bucket();
        try (Relay other = keepingLittle(lab.relay(source)).archive(plain).set("archive.compression", "none")) {
            awaitOnlyOpenFileOnDisk(other.start(), source);
            String first = Position.FIRST.file();
            assertThat(keys(plain, "files/", first).stream().map(plain::get))
                    .hasSize(2)
                    .contains(bytesOf(first));
            assertServedAlike(other, source, Dump.from(Position.FIRST));
        }
    }

    private void aBlackHoleDoesNotPreventAStop() {
        // A request outlasts the test's patience, so only the limit on the stop can end it.
        relay.set("archive.interval", "200ms").set("archive.timeout", "10m").start();
        awaitShipped(relay, source);
        link.blackHole();
        closeFile(source);
        relay.awaitCaughtUp(source);

        relay.signal("TERM");
        lab.await("the relay to stop", () -> !relay.isRunning());
        assertThat(relay.awaitExit()).isZero();
        assertThat(relay.log())
                .doesNotContain(ObjectStore.WRITER.password(), ObjectStore.READER.password(), "AGE-SECRET-KEY");
    }

    private byte[] bytesOf(String file) throws IOException {
        byte[] bytes = Files.readAllBytes(source.binlog(file));
        bytes[IN_USE_OFFSET] = 0;
        return bytes;
    }
}
