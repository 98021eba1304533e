package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Shipments.MIB;
import static io.binlogrelay.it.archive.Shipments.awaitObject;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static io.binlogrelay.it.archive.Shipments.closeFile;
import static io.binlogrelay.it.archive.Shipments.filesOnDisk;
import static io.binlogrelay.it.archive.Shipments.keepingLittle;
import static io.binlogrelay.it.archive.Shipments.report;
import static io.binlogrelay.it.archive.Shipments.writeNoise;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Position;
import java.time.Duration;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** A semi-sync relay with a small heap, whose bucket fails. */
class BucketOutageIT {
    private static final int HEAP_MIB = 64;

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source(Mysql.semiSync());
    static final Replica REPLICA = LAB.replica();
    static final ObjectStore BUCKET = LAB.bucket();
    static final BucketProxy LINK = LAB.proxy(BUCKET);
    static final Relay RELAY = keepingLittle(LAB.relay(SOURCE))
            .archive(BUCKET, LINK.port())
            .set("source.semi_sync", true)
            .set("park_timeout", "2s")
            .set("archive.timeout", "10s")
            .jvmFlags(
                    "-Xmx" + HEAP_MIB + "m",
                    "-XX:MaxDirectMemorySize=" + HEAP_MIB + "m",
                    "-XX:+ExitOnOutOfMemoryError");

    @BeforeAll
    static void start() {
        SOURCE.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        REPLICA.followByGtid(RELAY.start().port(), "SOURCE_HEARTBEAT_PERIOD=0.2");
    }

    @AfterEach
    void heal() {
        LINK.heal();
    }

    @Test
    void aBlackHoleHoldsUpOnlyReadersOfTheArchive() {
        surviveOutage(LINK::blackHole, HEAP_MIB + 8);
    }

    @Test
    void throttlingHoldsUpOnlyReadersOfTheArchive() {
        surviveOutage(LINK::slowDown, 1);
    }

    @Test
    void deniedAccessHoldsUpOnlyReadersOfTheArchive() {
        surviveOutage(LINK::deny, 1);
    }

    @Test
    void minFreeDiskMakesAGapThatTheSourceFills() {
        String archived = closeFile(SOURCE);
        awaitOnlyOpenFileOnDisk(RELAY, SOURCE);
        LINK.deny();
        List<String> removed = List.of(closeFile(SOURCE), closeFile(SOURCE));
        RELAY.awaitCaughtUp(SOURCE);
        RELAY.set("retention.min_free_disk", "1000000 TiB").reloadAndWait();
        LAB.await(
                "a gap of two files",
                () -> filesInGaps() == 2 && filesOnDisk(RELAY).size() == 1);
        assertThat(RELAY.binlogNames()).isEqualTo(SOURCE.binlogNames());

        LINK.heal();
        RELAY.unset("retention.min_free_disk").reloadAndWait();
        removed.forEach(file -> awaitObject(LAB, BUCKET, file));
        LAB.await("the gap to close", () -> filesInGaps() == 0);
        assertServedAlike(RELAY, SOURCE, Dump.from(Position.startOf(archived)));
    }

    private static void surviveOutage(Runnable fault, int liveMib) {
        REPLICA.awaitEqual(SOURCE);
        REPLICA.stopReplica();
        Position archived = Position.startOf(SOURCE.rotate());
        closeFile(SOURCE);
        awaitOnlyOpenFileOnDisk(RELAY, SOURCE);
        fault.run();
        REPLICA.startReplica();

        String unarchived = closeFile(SOURCE);
        try (DumpClient reader = DumpClient.connect(RELAY.port()).heartbeat(Duration.ofMillis(100))) {
            reader.dump(Dump.from(archived).blocking());
            commitAndStream(liveMib);
            DumpResult waited = reader.drain();
            assertThat(waited.errorMessage()).isEmpty();
            assertThat(waited.closed()).isTrue();
            assertThat(waited.transactions()).isEmpty();
            assertThat(waited.events()).anyMatch(event -> event.type().isHeartbeat());
        }
        // Retention has had its turn during that wait.
        assertThat(RELAY.binlog(unarchived)).hasSameBinaryContentAs(SOURCE.binlog(unarchived));
        assertThat(RELAY.globalStatus("Relay_archive_lag_bytes")).isGreaterThan((long) liveMib * MIB);

        LINK.heal();
        REPLICA.awaitEqual(SOURCE);
        awaitOnlyOpenFileOnDisk(RELAY, SOURCE);
        assertServedAlike(RELAY, SOURCE, Dump.from(archived));
    }

    /** A commit returns only once the relay has acknowledged it. */
    private static void commitAndStream(int mib) {
        long acknowledged = SOURCE.globalStatus("Rpl_semi_sync_source_yes_tx");
        try (DumpClient live = DumpClient.connect(RELAY.port())
                .dump(Dump.from(SOURCE.position()).blocking())) {
            for (int i = 0; i < mib; i++) {
                writeNoise(SOURCE, 4, MIB / 4);
                Position end = SOURCE.position();
                live.readUntil(event -> !event.type().isControl() && event.end().equals(end));
            }
        }
        closeFile(SOURCE);
        RELAY.awaitCaughtUp(SOURCE);
        assertThat(SOURCE.globalStatus("Rpl_semi_sync_source_yes_tx")).isGreaterThan(acknowledged + mib);
        assertThat(SOURCE.globalStatus("Rpl_semi_sync_source_no_tx")).isZero();
    }

    private static int filesInGaps() {
        return report(RELAY).getAsJsonObject("gaps").get("file_count").getAsInt();
    }
}
