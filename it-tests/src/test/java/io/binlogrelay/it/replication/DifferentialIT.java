package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RichWorkload;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/**
 * The same dump requests go to mysqld and to the relay. Stored events must be equal byte for byte. Events that a
 * server makes up carry its own id, so they are compared by meaning. The last tests state where the relay differs on
 * purpose.
 */
class DifferentialIT {
    private static final String FOREIGN = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa";
    private static final int FATAL = 1236;

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Relay RELAY = LAB.relay(SOURCE);

    static String purged;
    static List<Event> history;
    static List<Transaction> transactions;

    /** A purged file, then files ended by a Rotate, a Stop and a crash, one empty and one without checksums. */
    @BeforeAll
    static void writeHistory() {
        RowWriter.write(SOURCE, 2);
        purged = SOURCE.gtidExecuted();
        SOURCE.exec("PURGE BINARY LOGS TO '" + SOURCE.rotate() + "'");
        RichWorkload.runWithout(SOURCE, RichWorkload.Part.LARGE_EVENT);
        SOURCE.restart();
        RowWriter.write(SOURCE, 2);
        SOURCE.kill();
        SOURCE.start();
        RowWriter.write(SOURCE, 2);
        RELAY.start().awaitCaughtUp(SOURCE);
        history = Mirror.events(SOURCE);
        transactions = Transaction.split(history);
    }

    @Test
    void byPositionFromEveryPlaceBetweenTransactions() {
        Set<Position> places = new LinkedHashSet<>();
        transactions.forEach(transaction -> places.add(transaction.start()));
        history.stream()
                .filter(event -> event.type().isControl())
                .forEach(event -> places.addAll(List.of(event.start(), event.end())));
        places.addAll(List.of(SOURCE.position(), Position.startOf("")));
        assertThat(places).hasSizeGreaterThan(50).allSatisfy(place -> assertServedAlike(Dump.from(place)));
    }

    @Test
    void byGtidAfterEveryTransaction() {
        String executed = purged;
        assertServedAlike(Dump.excluding(executed));
        for (Transaction transaction : transactions) {
            executed = union(executed, transaction.gtid());
            assertServedAlike(Dump.excluding(executed));
        }
        assertThat(executed).isEqualTo(SOURCE.gtidExecuted());
    }

    @Test
    void byGtidWithHoles() {
        Random random = new Random(7);
        for (int round = 0; round < 20; round++) {
            double share = random.nextDouble();
            String some = transactions.stream()
                    .filter(any -> random.nextDouble() < share)
                    .map(Transaction::gtid)
                    .collect(Collectors.joining(","));
            Dump request = Dump.excluding(union(purged, some));
            assertServedAlike(random.nextBoolean() ? request : request.heartbeatV2());
        }
    }

    @Test
    void byGtidWithTransactionsOfAnotherServer() {
        assertServedAlike(Dump.excluding(purged + "," + FOREIGN + ":1-5:tag:9"));
    }

    @Test
    void byGtidWithAFileName() {
        Transaction middle = transactions.get(transactions.size() / 2);
        assertServedAlike(
                Dump.excluding(middle.gtid()).at(Position.startOf(middle.start().file())));
        assertServedAlike(Dump.excluding(middle.gtid()).at(middle.start()));
    }

    @Test
    void anEmptyNameWithAnOffsetMeansTheOldestFile() {
        assertServedAlike(Dump.from(new Position("", transactions.get(1).start().offset())));
    }

    /** mysqlbinlog sends the name as it was typed. */
    @ParameterizedTest
    @ValueSource(strings = {"./binlog.000003", "/var/lib/mysql/binlog.000003"})
    void aFolderBeforeTheNameIsIgnored(String path) {
        assertServedAlike(Dump.from(Position.startOf(path)));
    }

    @Test
    void serverIdZeroEndsEvenABlockingDump() {
        assertServedAlike(Dump.from(history.get(0).start()).blocking().withServerId(0));
    }

    @Test
    void checksumDeclaredAsNone() {
        Dump request = Dump.from(transactions.get(1).start());
        assertThat(comparable(fetch(RELAY, request, "NONE"))).isEqualTo(comparable(fetch(SOURCE, request, "NONE")));
    }

    @Test
    void checksumNotDeclared() {
        Dump request = Dump.from(history.get(0).start());
        assertRefusedAlike(
                fetch(SOURCE, request, null),
                fetch(RELAY, request, null),
                "can not handle replication events with the checksum");
    }

    @ParameterizedTest
    @ValueSource(strings = {"binlog.000001", "binlog.000000", "another.000003", "binlog.index", "../format", "./"})
    void purgedOrUnknownFile(String file) {
        assertRefusedAlike(Dump.from(Position.startOf(file)), "Could not find first log file name");
    }

    @Test
    void offsetOutsideAClosedFile() {
        Event rotate = history.stream()
                .filter(event -> event.is(EventType.ROTATE))
                .findFirst()
                .orElseThrow();
        assertRefusedAlike(Dump.from(new Position(rotate.file(), 3)), "position < 4");
        assertRefusedAlike(Dump.from(rotate.end().plus(1)), "position > file size");
    }

    @Test
    void purgedGtids() {
        assertRefusedAlike(Dump.excluding(""), "the missing transactions are '" + purged + "'");
        assertRefusedAlike(
                Dump.excluding(SOURCE.uuid() + ":1:3-10"), "the missing transactions are '" + SOURCE.uuid() + ":2'");
    }

    @Test
    void malformedGtidSet() throws IOException {
        byte[] command = Dump.excluding(purged).encode();
        command[command.length - 24] = 9; // claims nine intervals and has one
        for (Server server : List.of(SOURCE, RELAY)) {
            try (DumpClient client = DumpClient.connect(server.port())) {
                client.packets().command(command);
                assertThat(client.drain().errorCode()).as(server.name()).isEqualTo(1773);
            }
        }
    }

    @Test
    void aSecondClientWithTheSameIdentityEvictsTheFirst() {
        Dump request = Dump.from(SOURCE.position()).blocking();
        for (Server server : List.of(SOURCE, RELAY)) {
            try (DumpClient first = DumpClient.connect(server.port()).replicaUuid(FOREIGN);
                    DumpClient second = DumpClient.connect(server.port()).replicaUuid(FOREIGN)) {
                first.dump(request).readUntil(event -> event.is(EventType.FORMAT_DESCRIPTION));
                second.dump(request).readUntil(event -> event.is(EventType.FORMAT_DESCRIPTION));
                assertThat(first.drain().errorMessage())
                        .as(server.name())
                        .contains("1236", "same server_uuid/server_id");
            }
        }
    }

    @Test
    void idleStreamsGetHeartbeatsOfTheVersionAskedFor() {
        Dump byPosition = Dump.from(SOURCE.position()).blocking();
        Dump byGtid = Dump.excluding(SOURCE.gtidExecuted()).blocking();
        for (Dump request : List.of(byPosition, byGtid, byPosition.heartbeatV2(), byGtid.heartbeatV2())) {
            Event beat = thirdHeartbeat(RELAY, request);
            assertThat(comparable(beat)).isEqualTo(comparable(thirdHeartbeat(SOURCE, request)));
            assertThat(beat.target()).isEqualTo(SOURCE.position());
            assertThat(beat.is(EventType.HEARTBEAT_V2)).isEqualTo(request.equals(request.heartbeatV2()));
        }
    }

    /** mysqld first sends a Rotate and a Format_description, then trips over the bytes. */
    @Test
    void insideAnEventTheRelayRefusesAtOnceAndNamesTheNeighbours() {
        Transaction transaction = transactions.get(3);
        Dump request = Dump.from(transaction.start().plus(7));
        DumpResult answer = DumpClient.fetch(RELAY.port(), request);
        assertThat(answer.errorCode())
                .isEqualTo(FATAL)
                .isEqualTo(DumpClient.fetch(SOURCE.port(), request).errorCode());
        assertThat(answer.events()).isEmpty();
        assertThat(answer.errorMessage())
                .contains(
                        "" + transaction.start().offset(),
                        "" + transaction.end().offset());
    }

    /** mysqld sends row events that a client which starts there cannot decode. */
    @Test
    void insideAStatementTheRelaySendsItsTableMapsFirst() {
        int replays = 0;
        for (Transaction transaction : transactions) {
            List<Event> openMaps = new ArrayList<>();
            for (Event event :
                    transaction.events().subList(1, transaction.events().size())) {
                Dump request = Dump.from(event.start());
                List<Object> expected = comparable(DumpClient.fetch(SOURCE.port(), request));
                expected.addAll(
                        2, openMaps.stream().map(DifferentialIT::asReplayed).toList());
                assertThat(comparable(DumpClient.fetch(RELAY.port(), request)))
                        .as("from %s", event)
                        .isEqualTo(expected);
                replays += openMaps.size();
                if (event.is(EventType.TABLE_MAP)) {
                    openMaps.add(event);
                } else if (event.type().isRows() && (event.body().get(6) & 1) != 0) { // the statement's last rows
                    openMaps.clear();
                }
            }
        }
        assertThat(replays).isGreaterThan(20);
    }

    /** The relay may only be lagging, so it waits until the source has said where it ends. */
    @Test
    void aheadOfTheRelayIsRefusedOnceTheSourceLacksItToo() {
        List<Dump> requests = Stream.of(
                        Dump.from(SOURCE.position().plus(1000)),
                        Dump.from(Position.startOf("binlog.000900")),
                        Dump.excluding(union(SOURCE.gtidExecuted(), SOURCE.uuid() + ":5000")))
                .map(Dump::blocking)
                .toList();
        List<DumpClient> parked = requests.stream()
                .map(request -> LAB.own(DumpClient.connect(RELAY.port())).dump(request))
                .toList();
        for (int i = 0; i < requests.size(); i++) {
            assertRefusedAlike(
                    DumpClient.fetch(SOURCE.port(), requests.get(i)),
                    parked.get(i).drain(),
                    "1236");
        }
    }

    private static void assertServedAlike(Dump request) {
        DumpResult expected = DumpClient.fetch(SOURCE.port(), request);
        assertThat(expected.error()).as("%s on the source", request).isNull();
        assertThat(comparable(DumpClient.fetch(RELAY.port(), request)))
                .as("%s", request)
                .containsExactlyElementsOf(comparable(expected));
    }

    private static void assertRefusedAlike(Dump request, String text) {
        assertRefusedAlike(DumpClient.fetch(SOURCE.port(), request), DumpClient.fetch(RELAY.port(), request), text);
    }

    private static void assertRefusedAlike(DumpResult bySource, DumpResult byRelay, String text) {
        for (DumpResult answer : List.of(bySource, byRelay)) {
            assertThat(answer.errorMessage()).startsWith("ERROR 1236 (HY000)").contains(text);
            assertThat(answer.events()).allMatch(event -> event.type().isControl());
        }
    }

    private static DumpResult fetch(Server server, Dump request, String checksum) {
        try (DumpClient client = DumpClient.connect(server.port())) {
            return client.checksum(checksum).dump(request).drain();
        }
    }

    private static Event thirdHeartbeat(Server server, Dump request) {
        try (DumpClient client = DumpClient.connect(server.port())) {
            client.heartbeat(Duration.ofMillis(50)).dump(request);
            AtomicInteger beats = new AtomicInteger();
            List<Event> events = client.readUntil(event -> event.type().isHeartbeat() && beats.incrementAndGet() == 3);
            return events.get(events.size() - 1);
        }
    }

    private static List<Object> comparable(DumpResult result) {
        List<Object> items = new ArrayList<>(
                result.events().stream().map(DifferentialIT::comparable).toList());
        items.add(result.closed() ? "closed" : "ended " + result.errorMessage());
        return items;
    }

    private static Object comparable(Event event) {
        if (event.isFakeRotate() || event.type().isHeartbeat()) {
            return List.of(
                    event.type(), event.target(), event.logPos(), event.timestamp(), event.flags(), event.length());
        }
        return event.is(EventType.TABLE_MAP) && event.logPos() == 0 ? asReplayed(event) : event;
    }

    private static Object asReplayed(Event tableMap) {
        return List.of("replayed table map", tableMap.body());
    }

    private static String union(String one, String other) {
        return SOURCE.sql()
                .value("SELECT GTID_SUBTRACT('" + one + "," + other + "', '')")
                .replace("\n", "");
    }
}
