package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertSameEvents;
import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Oracle.transactions;
import static io.binlogrelay.it.archive.Shipments.MIB;
import static io.binlogrelay.it.archive.Shipments.awaitObject;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static io.binlogrelay.it.archive.Shipments.awaitState;
import static io.binlogrelay.it.archive.Shipments.closeFile;
import static io.binlogrelay.it.archive.Shipments.keepingLittle;
import static io.binlogrelay.it.archive.Shipments.writeNoise;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RichWorkload;
import io.binlogrelay.it.workload.RowWriter;
import io.binlogrelay.it.workload.TwoTeams;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.StringJoiner;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Clients of a relay whose closed files are only in the bucket, beside the same clients of the source. */
class ServingIT {
    private static final Login TEAM = new Login("orders-team", "team-secret");

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Replica REPLICA = LAB.replica();
    static final ObjectStore BUCKET = LAB.bucket();
    static final BucketProxy LINK = LAB.proxy(BUCKET);
    static final Relay RELAY = keepingLittle(LAB.relay(SOURCE))
            .archive(BUCKET, LINK.port())
            .account(TEAM, TwoTeams.FILTER)
            .withoutLeakDetection();

    static String ofTeams;
    static String ofLarge;
    static String afterLarge;

    /** Files that end in a Rotate and in a crash. One has an event and a transaction that no window of 4 MiB holds. */
    @BeforeAll
    static void writeHistory() {
        RELAY.launch();
        writeNoise(SOURCE, 1, 5 * MIB);
        writeNoise(SOURCE, 20, MIB / 4);
        ofLarge = closeFile(SOURCE);
        afterLarge = SOURCE.gtidExecuted();
        RichWorkload.runWithout(SOURCE, RichWorkload.Part.LARGE_EVENT);
        ofTeams = SOURCE.rotate();
        try (TwoTeams teams = new TwoTeams(SOURCE, 1, 1)) {
            teams.createTables().write(TwoTeams.Kind.values());
        }
        closeFile(SOURCE);
        RowWriter.write(SOURCE, 2);
        SOURCE.kill();
        SOURCE.start();
        RowWriter.write(SOURCE, 2);
        awaitOnlyOpenFileOnDisk(RELAY.awaitReady(), SOURCE);
    }

    @AfterEach
    void heal() {
        LINK.heal();
    }

    @Test
    void archivedFilesAreListedAndNotPurged() {
        assertListedAlike();
        for (String events : List.of("LIMIT 3", "IN '" + ofTeams + "' LIMIT 2, 40")) {
            assertThat(events(RELAY, events)).isNotEmpty().isEqualTo(events(SOURCE, events));
        }
    }

    @Test
    void dumpsByGtidAndByPositionAreTheSources() {
        assertServedAlike(RELAY, SOURCE, Dump.excluding(""));
        assertServedAlike(RELAY, SOURCE, Dump.from(Position.startOf("")));
        List<Transaction> all = transactions(SOURCE, Dump.excluding(afterLarge));
        StringJoiner executed = new StringJoiner(",").add(afterLarge);
        for (int i = 0; i < all.size(); i++) {
            if (i % 16 == 0) {
                assertServedAlike(RELAY, SOURCE, Dump.from(all.get(i).start()));
                assertServedAlike(
                        RELAY,
                        SOURCE,
                        Dump.excluding(SOURCE.sql().value("SELECT GTID_SUBTRACT('" + executed + "', '')")));
            }
            executed.add(all.get(i).gtid());
        }
    }

    @Test
    void aStartDeepInsideATransactionGetsItsTableMapAndTheRest() {
        List<Event> large = BinlogFile.transactions(SOURCE.binlog(ofLarge)).stream()
                .map(Transaction::events)
                .max(Comparator.comparing(List::size))
                .orElseThrow();
        List<Event> rest = large.subList(large.size() - 3, large.size());
        try (DumpClient client =
                DumpClient.connect(RELAY.port()).dump(Dump.from(rest.get(0).start()))) {
            List<Event> served = client.readUntil(rest.get(2)::equals).stream()
                    .filter(event -> !event.type().isControl())
                    .toList();
            assertThat(served.get(0).type()).isEqualTo(EventType.TABLE_MAP);
            assertThat(served.subList(1, served.size())).isEqualTo(rest);
        }
    }

    @Test
    void aFilteredAccountGetsEveryTransactionAndNothingHidden() {
        Dump request = Dump.from(Position.startOf(ofTeams));
        DumpResult whole = DumpClient.fetch(SOURCE.port(), request);
        try (DumpClient client = DumpClient.connect(RELAY.port(), TEAM, Map.of())) {
            DumpResult filtered = client.dump(request).drain();
            assertThat(filtered.errorMessage()).isEmpty();
            assertThat(filtered.transactions().stream().map(Transaction::end))
                    .isEqualTo(
                            whole.transactions().stream().map(Transaction::end).toList());
            assertThat(whole.events()).anyMatch(ServingIT::isHidden);
            assertThat(filtered.events())
                    .noneMatch(ServingIT::isHidden)
                    .anyMatch(event -> event.type().isRows());
        }
    }

    @Test
    void aChildRelayCopiesTheFilesAndFeedsAReplica() {
        try (Relay child = LAB.relay(RELAY)) {
            child.start();
            REPLICA.followByGtid(child.port()).awaitEqual(SOURCE);
            REPLICA.stopReplica();
            assertThat(child.binlogNames()).isEqualTo(SOURCE.binlogNames());
            assertThat(child.binlog(ofLarge)).hasSameBinaryContentAs(SOURCE.binlog(ofLarge));
        }
    }

    @Test
    void aRestartNeedsNoBucketAndReadersWaitForItAndShareItsAnswers() {
        String popular = SOURCE.rotate();
        closeFile(SOURCE);
        String unread = closeFile(SOURCE);
        awaitOnlyOpenFileOnDisk(RELAY, SOURCE);
        RELAY.stop();
        LINK.refuse();
        RELAY.start();
        Position live = SOURCE.position();
        RowWriter.write(SOURCE, 2);
        assertListedAlike();
        assertServedAlike(RELAY, SOURCE, Dump.from(live));

        Dump request = Dump.from(Position.startOf(unread));
        try (DumpClient reader = DumpClient.connect(RELAY.port())
                .heartbeat(Duration.ofMillis(100))
                .dump(request)) {
            assertThat(reader.readUntil(event -> event.type().isHeartbeat()))
                    .allMatch(event -> event.type().isControl());
            LINK.heal();
            assertThat(reader.drain().transactions()).isEqualTo(transactions(SOURCE, request));
        }
        assertAHundredReadersShareEachRead(popular);
        assertServedAlike(RELAY, SOURCE, Dump.excluding(""));
    }

    @Test
    void purgeFreesOnlyTheDiskAndStopsAtAnUnarchivedFile() {
        RELAY.unset("retention.max_size").reloadAndWait();
        String archived = closeFile(SOURCE);
        awaitObject(LAB, BUCKET, archived);
        String unarchived = SOURCE.position().file();
        LINK.deny(request -> request.key().startsWith("files/") && request.key().contains(unarchived));
        closeFile(SOURCE);
        RELAY.awaitCaughtUp(SOURCE);
        awaitState(RELAY, "retrying");

        RELAY.exec("PURGE BINARY LOGS TO '" + SOURCE.position().file() + "'");
        assertThat(RELAY.sql().row("SHOW WARNINGS").get("Message")).contains(unarchived, "no verified copy");
        assertThat(RELAY.binlog(archived)).doesNotExist();
        assertThat(RELAY.binlog(unarchived)).exists();
        assertListedAlike();
        assertServedAlike(RELAY, SOURCE, Dump.from(Position.startOf(archived)));

        LINK.heal();
        keepingLittle(RELAY).reloadAndWait();
        awaitOnlyOpenFileOnDisk(RELAY, SOURCE);
    }

    /** The relay must have nothing of the file in memory or in its cache, and all of the later ones. */
    private static void assertAHundredReadersShareEachRead(String file) {
        DumpResult expected = DumpClient.fetch(SOURCE.port(), Dump.from(Position.startOf(file)));
        List<DumpClient> readers = Stream.generate(() -> LAB.own(DumpClient.connect(RELAY.port())))
                .limit(100)
                .toList();

        LINK.forgetRequests();
        // The delay lets all ask while the first request is under way.
        LINK.delay(Duration.ofMillis(500));
        readers.forEach(reader -> reader.dump(Dump.from(Position.startOf(file))));
        readers.forEach(reader -> assertSameEvents(reader.drain(), expected));
        LINK.delay(Duration.ZERO);
        readers.forEach(DumpClient::close);
        assertThat(LINK.requests())
                .filteredOn(request -> request.isRead() && request.key().startsWith("files/"))
                .as("the trailer and one window")
                .hasSize(2)
                .doesNotHaveDuplicates()
                .allMatch(request -> request.key().contains(file));
    }

    private static void assertListedAlike() {
        RELAY.awaitCaughtUp(SOURCE);
        assertThat(RELAY.sql().rows("SHOW BINARY LOGS")).isEqualTo(SOURCE.sql().rows("SHOW BINARY LOGS"));
        assertThat(RELAY.sql().value("SELECT @@GLOBAL.gtid_purged")).isEmpty();
        assertThat(RELAY.gtidExecuted()).isEqualTo(SOURCE.gtidExecuted());
    }

    /** Without the comment that MySQL adds to DDL. */
    private static List<String> events(Server server, String range) {
        return server.sql().rows("SHOW BINLOG EVENTS " + range).stream()
                .map(row -> row.toString().replaceFirst(" /\\* xid=\\d+ \\*/}$", "}"))
                .toList();
    }

    private static boolean isHidden(Event event) {
        return new String(event.bytes(), StandardCharsets.ISO_8859_1).contains(TwoTeams.MARKER);
    }
}
