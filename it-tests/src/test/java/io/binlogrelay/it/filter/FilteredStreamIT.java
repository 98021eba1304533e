package io.binlogrelay.it.filter;

import static io.binlogrelay.it.filter.Streams.TEAM;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import io.binlogrelay.it.workload.TwoTeams;
import io.binlogrelay.it.workload.TwoTeams.Kind;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** A seeded property: whatever a real server logs, the marker is not on the wire, and a real replica ends exact. */
class FilteredStreamIT {
    /** Fixed, so that a build does not pass or fail by luck. The soak draws a new one. */
    private static final long SEED = Long.getLong("filter.seed", 1);

    /** MySQL 5.7's default way to share out work, and the fussiest about empty transactions. 9.x no longer has it. */
    private static final String[] WORKERS_BY_DATABASE = {
        "--slave-parallel-type=DATABASE", "--slave-parallel-workers=4", "--slave-preserve-commit-order=OFF"
    };

    private static final Pattern STATED_LENGTH = Pattern.compile("transaction_length=(\\d+)");

    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @CsvSource({"V8_4, CRC32", "V5_7, NONE"})
    void hidesAllThatIsNotAllowedAndNothingElse(MysqlVersion version, String checksum) {
        check(version, checksum, SEED, 20, 300_000);
    }

    @Tag("soak")
    @ParameterizedTest
    @CsvSource({"V5_7, CRC32", "V8_0, CRC32", "V8_4, NONE", "V9_6, CRC32"})
    void theSameAtLengthOnEveryVersion(MysqlVersion version, String checksum) {
        check(version, checksum, Long.getLong("filter.seed", System.nanoTime()), 300, 17_000_000);
    }

    /** MySQL 5.7, because later versions cannot change the setting of a data folder. */
    @Test
    void comparesNamesAsTheSourceDoes() {
        Mysql source = lab.source(MysqlVersion.V5_7);
        Map<String, ?> filter = Map.of("tables", List.of("Shop.*"), "exclude_tables", List.of("Shop.CARDS"));
        Mysql folding = lab.source(MysqlVersion.V5_7, "--lower-case-table-names=1");
        Relay exact = lab.relay(source).account(TEAM, filter).launch();
        Relay folded = lab.relay(folding).account(TEAM, filter).launch();
        for (Mysql server : List.of(source, folding)) {
            server.exec("CREATE DATABASE Shop", "CREATE TABLE Shop.Cards (n INT)", "INSERT INTO Shop.Cards VALUES (1)");
        }
        source.exec("CREATE DATABASE shop", "CREATE TABLE shop.Orders (n INT)", "INSERT INTO shop.Orders VALUES (1)");
        folding.exec("CREATE TABLE SHOP.Orders (n INT)", "INSERT INTO shop.Orders VALUES (1)");

        assertThat(listing(exact, source))
                .contains("TABLE Shop.Cards", "(Shop.Cards)")
                .doesNotContain("shop", "Orders");
        assertThat(listing(folded, folding))
                .contains("DATABASE Shop", "TABLE SHOP.Orders", "(shop.orders)")
                .doesNotContainIgnoringCase("cards");
    }

    private static String listing(Relay relay, Mysql source) {
        relay.awaitReady().awaitCaughtUp(source);
        try (Sql sql = Sql.connect(relay.port(), TEAM)) {
            return sql.rows("SHOW BINLOG EVENTS").toString();
        }
    }

    private void check(MysqlVersion version, String checksum, long seed, int steps, int largeBytes) {
        System.out.println("-Dfilter.seed=" + seed);
        Mysql source = lab.source(version, "--binlog-checksum=" + checksum, "--max-allowed-packet=256M");
        Replica replica =
                lab.replica(version, version.atLeast(MysqlVersion.V9_6) ? new String[0] : WORKERS_BY_DATABASE);
        Relay relay = lab.relay(source).account(TEAM, TwoTeams.FILTER).start();
        replica.followByGtid(relay.port(), FilteredReplica.login("SOURCE_HEARTBEAT_PERIOD=0.1"));
        try (TwoTeams teams = new TwoTeams(source, seed, 0)) {
            teams.createTables().write(Kind.values());
            teams.use(true).compress(true).write(Kind.values()).writeAny(steps);
            source.rotate();
            teams.compress(false).writeLarge(largeBytes).compress(true).writeLarge(largeBytes);
        }
        relay.awaitCaughtUp(source);

        for (Dump request : List.of(Dump.from(Position.FIRST), Dump.excluding(""), Dump.excluding(someOf(source)))) {
            Streams.assertFilteredCopy(Streams.fetch(relay, request), DumpClient.fetch(source.port(), request));
        }
        DumpResult filtered = Streams.fetch(relay, Dump.from(Position.FIRST));
        assertLengthsAreStated(relay, version, filtered);
        assertListingIsTheStream(relay, filtered);
        assertResumesAtEveryEdge(relay, filtered);
        FilteredReplica.awaitExact(replica, source);
        // A replica stops at a heartbeat that lies behind what it has counted.
        lab.await("a heartbeat at the end", () -> replica.status().read().equals(source.position()));
        // The shortest statement that is logged, and shorter than the empty transaction that a replica gets for it.
        source.exec("FLUSH STATUS");
        FilteredReplica.awaitExact(replica, source);
        lab.await("a heartbeat after it", () -> replica.status().read().equals(source.position()));
        RowWriter.write(source, 1);
        FilteredReplica.awaitGtids(replica, source);
    }

    private static String someOf(Mysql source) {
        return source.uuid() + ":1-3:9:20-40:70";
    }

    /** MySQL's own decoder reads them. */
    private static void assertLengthsAreStated(Relay relay, MysqlVersion version, DumpResult filtered) {
        String printed = version.client(
                        "mysqlbinlog",
                        relay.port(),
                        TEAM,
                        "--ssl-mode=DISABLED",
                        "-R",
                        "--to-last-log",
                        "--base64-output=DECODE-ROWS",
                        Position.FIRST.file())
                .orFail();
        assertThat(printed).doesNotContain(TwoTeams.MARKER);
        if (version.atLeast(MysqlVersion.V8_0)) {
            assertThat(STATED_LENGTH.matcher(printed).results().map(found -> Long.parseLong(found.group(1))))
                    .isEqualTo(filtered.transactions().stream()
                            .map(Streams::length)
                            .toList());
        }
    }

    private static void assertListingIsTheStream(Relay relay, DumpResult filtered) {
        try (Sql sql = Sql.connect(relay.port(), TEAM)) {
            List<Map<String, String>> rows = relay.binlogNames().stream()
                    .flatMap(file -> sql.rows("SHOW BINLOG EVENTS IN '" + file + "'").stream())
                    .toList();
            assertThat(rows.toString()).doesNotContain(TwoTeams.MARKER);
            assertThat(rows.stream().map(row -> row.get("Pos") + "-" + row.get("End_log_pos")))
                    .isEqualTo(stored(filtered.events())
                            .map(event -> event.start().offset() + "-" + event.logPos())
                            .toList());
        }
    }

    /** Clients resume at the end of any event, and some at the start of one. */
    private static void assertResumesAtEveryEdge(Relay relay, DumpResult filtered) {
        List<Event> events = filtered.transactions().stream()
                .flatMap(each -> each.events().stream())
                .toList();
        for (int next = 1; next < events.size(); next++) {
            Event event = events.get(next);
            Event before = events.get(next - 1);
            for (Position edge :
                    Stream.of(before.end(), event.start()).distinct().toList()) {
                try (DumpClient client = DumpClient.connect(relay.port(), TEAM, Map.of())) {
                    List<Event> resumed = client.dump(Dump.from(edge))
                            .readUntil(got -> got.logPos() != 0 && !got.type().isControl());
                    assertThat(resumed)
                            .noneMatch(Streams::hasMarker)
                            .last()
                            .as("from %s", edge)
                            .isEqualTo(event);
                    if (event.type().isRows()) {
                        assertThat(resumed).as("from %s", edge).anyMatch(got -> got.is(EventType.TABLE_MAP));
                    } else if (!event.is(EventType.TABLE_MAP)) {
                        assertThat(resumed).as("from %s", edge).noneMatch(got -> got.is(EventType.TABLE_MAP));
                    }
                }
            }
        }
    }

    private static Stream<Event> stored(List<Event> events) {
        return events.stream()
                .filter(event -> event.logPos() != 0 && !event.type().isHeartbeat());
    }
}
