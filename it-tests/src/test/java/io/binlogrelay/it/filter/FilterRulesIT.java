package io.binlogrelay.it.filter;

import static io.binlogrelay.it.filter.Streams.TEAM;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.TwoTeams;
import io.binlogrelay.it.workload.TwoTeams.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestMethodOrder;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** What a filtered account is refused, what stops its stream, and how it goes on. The tests share one history. */
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class FilterRulesIT {
    private static final String MARKER = TwoTeams.MARKER;
    private static final Login LENIENT = new Login("lenient", "lenient-secret");
    private static final Login QUERIES = new Login("queries", "queries-secret");
    private static final Login CHANGING = new Login("changing", "changing-secret");

    @AutoClose
    static final Lab LAB = new Lab();

    private static Mysql source;
    private static Replica successor;
    private static Replica replica;
    private static Relay relay;

    @BeforeAll
    static void start() {
        source = LAB.source("--local-infile=ON");
        successor = LAB.replica();
        replica = LAB.replica();
        Map<String, Object> withholding = new HashMap<>(TwoTeams.FILTER);
        withholding.put("unfilterable", "withhold");
        relay = LAB.relay(source)
                .account(TEAM, TwoTeams.FILTER)
                .account(LENIENT, withholding)
                .account(QUERIES, Map.of("dump", false, "pass_through", true))
                .account(CHANGING, Map.of("tables", List.of("shop.orders")))
                .launch();
        new TwoTeams(source, 1, 0).createTables().close();
        relay.awaitReady().awaitCaughtUp(source);
    }

    @Test
    @Order(1)
    void refusesAReplicaByPosition() {
        ReplicaStatus status = replica.followByPosition(relay.port(), Position.FIRST, FilteredReplica.login())
                .awaitFailure();

        assertThat(status.errors()).contains("1236", "table filter", "SOURCE_AUTO_POSITION = 1", "counts the bytes");
        assertThat(replica.tables()).isEmpty();
    }

    @Test
    @Order(1)
    void refusesAChildRelay() {
        try (Relay child = LAB.relay(relay).set("source.user", TEAM.user()).set("source.password", TEAM.password())) {
            child.launch().awaitLog("a relay stores only whole files");

            assertThat(child.awaitListening().binlogNames()).isEmpty();
        }
    }

    @Test
    @Order(1)
    void anAccountWithoutDumpMayQueryButGetsNoEvent() {
        try (DumpClient client = DumpClient.connect(relay.port(), QUERIES, Map.of())) {
            assertThat(client.query("SHOW BINARY LOGS")).hasSize(1);
            assertThatThrownBy(() -> client.query("show /* */ relaylog events"))
                    .hasMessageContaining("does not forward");
            assertThatThrownBy(() -> client.query("SHOW BINLOG EVENTS"))
                    .hasMessageContainingAll("1227", "dump = false");

            DumpResult result = client.dump(Dump.excluding("")).drain();

            assertThat(result.events()).isEmpty();
            assertThat(result.errorMessage()).contains("1236", "dump = false");
        }
    }

    @Test
    @Order(2)
    void aReloadWidensARunningDumpAndEndsOneThatItNarrows() {
        try (DumpClient stream = DumpClient.connect(relay.port(), CHANGING, Map.of());
                DumpClient idle = DumpClient.connect(relay.port(), CHANGING, Map.of());
                DumpClient other = DumpClient.connect(relay.port(), TEAM, Map.of())) {
            Position start = source.position();
            stream.dump(Dump.from(start).blocking());
            other.dump(Dump.from(start).blocking());
            String insert = "INSERT INTO shop.order_items VALUES (%d, 'item')";
            source.exec(insert.formatted(-1));
            assertThat(nextTransaction(stream)).noneMatch(event -> event.type().isRows());

            reload(Map.of());
            source.exec(insert.formatted(-2));
            assertThat(nextTransaction(stream)).anyMatch(event -> event.type().isRows());

            reload(Map.of("exclude_tables", List.of("shop.order_items")));
            assertThat(stream.drain()).isEqualTo(new DumpResult(List.of(), null, true));
            String listing = "SHOW BINLOG EVENTS FROM " + start.offset();
            assertThat(idle.query(listing).toString()).contains("Xid").doesNotContain("order_items");

            reload(Map.of("dump", false));
            assertThat(idle.query("SHOW GRANTS").toString()).doesNotContain("REPLICATION SLAVE");
            assertThat(idle.dump(Dump.from(start)).drain().errorMessage()).contains("dump = false");
            source.exec(insert.formatted(-3));
            for (int i = 0; i < 3; i++) {
                assertThat(nextTransaction(other))
                        .anyMatch(event -> event.type().isRows());
            }
        }
    }

    /** None leaves an allowed table changed, so the replica below can skip them and end exact. */
    @Order(3)
    @ParameterizedTest
    @ValueSource(
            strings = {
                "CREATE TABLE shop.$_like LIKE shop.orders",
                "RENAME TABLE shop.$_like TO shop.order_passing, shop.order_passing TO shop.$_renamed",
                "CREATE VIEW shop.$_view AS SELECT id FROM shop.orders",
                "SET binlog_format = STATEMENT; SET @v = '$'; INSERT INTO shop.$_users VALUES (-1, @v)",
                "SET binlog_format = STATEMENT; LOAD DATA LOCAL INFILE 'FILE' INTO TABLE shop.$_users"
            })
    void stopsBeforeAStatementThatItCannotFilterUnlessToldToWithholdIt(String statements) throws IOException {
        Path rows = Files.writeString(LAB.folder("load").resolve("rows"), "-2\t" + MARKER + "\n");
        Position start = source.position();
        source.exec("UPDATE shop.orders SET note = UUID() WHERE id = 0");
        try (Sql sql = Sql.connect(source.port(), Login.ADMIN, "allowLoadLocalInfile=true")) {
            sql.exec(statements
                    .replace("$", MARKER)
                    .replace("'FILE'", "'" + rows + "'")
                    .split("; "));
        }
        source.exec("UPDATE shop.orders SET note = UUID() WHERE id = 0");
        relay.awaitCaughtUp(source);
        DumpResult whole = DumpClient.fetch(source.port(), Dump.from(start));
        Transaction refused = whole.transactions().get(1);

        DumpResult stopped = Streams.fetch(relay, Dump.from(start));

        assertThat(stopped.transactions()).containsExactly(whole.transactions().get(0));
        assertThat(stopped.errorMessage())
                .contains(
                        "1236",
                        refused.gtid(),
                        "start at position " + refused.end().offset(),
                        "unfilterable = \"withhold\"")
                .doesNotContain(MARKER);
        assertThat(Streams.fetch(relay, Dump.from(refused.end())).transactions())
                .containsExactly(whole.transactions().get(2));
        try (DumpClient lenient = DumpClient.connect(relay.port(), LENIENT, Map.of());
                DumpClient listing = DumpClient.connect(relay.port(), TEAM, Map.of())) {
            Streams.assertFilteredCopy(lenient.dump(Dump.from(start)).drain(), whole);
            assertThatThrownBy(() -> listing.query("SHOW BINLOG EVENTS FROM " + start.offset()))
                    .hasMessageContaining(refused.gtid())
                    .hasMessageNotContaining(MARKER);
        }
    }

    @Test
    @Order(4)
    void aReplicaGoesOnOnceItHasTheGtidsThatTheErrorsName() {
        replica.followByGtid(relay.port(), FilteredReplica.login());
        for (int stops = 0; stops < 5; stops++) {
            String error = replica.awaitFailure().errors();
            String gtid = Pattern.compile("Transaction (\\S+) cannot")
                    .matcher(error)
                    .results()
                    .findFirst()
                    .orElseThrow(() -> new AssertionError(error))
                    .group(1);
            replica.exec("SET gtid_next = '" + gtid + "'", "BEGIN", "COMMIT", "SET gtid_next = 'AUTOMATIC'");
            replica.startReplica();
        }

        FilteredReplica.awaitExact(replica, source);
    }

    /** Two XA transactions are prepared on the old source and committed on the new one, and only one has anything left. */
    @Test
    @Order(5)
    void holdsAcrossAFailover() {
        Position start = source.position();
        String before = source.gtidExecuted();
        successor.followByGtid(source.port());
        try (DumpClient byPosition = DumpClient.connect(relay.port(), TEAM, Map.of())
                .dump(Dump.from(start).blocking())) {
            for (String table : List.of("orders", MARKER + "_users")) {
                try (Sql sql = source.connect()) {
                    String xid = " '" + table + "'";
                    sql.exec(
                            "XA START" + xid,
                            "INSERT INTO shop." + table + " VALUES (-9, '')",
                            "XA END" + xid,
                            "XA PREPARE" + xid);
                }
            }
            relay.awaitCaughtUp(source);
            relay.exec("STOP REPLICA");
            try (TwoTeams teams = new TwoTeams(source, 2, 1000)) {
                teams.write(Kind.MIXED_ROWS, Kind.HIDDEN_DDL);
            }
            successor.awaitEqual(source);
            source.kill();
            successor.stopReplica();
            successor.exec("XA COMMIT 'orders'", "XA COMMIT '" + MARKER + "_users'");
            try (TwoTeams teams = new TwoTeams(successor, 3, 2000)) {
                teams.writeAny(10).compress(false).write(Kind.SHOWN_ROWS);
            }
            relay.repoint(successor.port());
            relay.exec("START REPLICA");

            FilteredReplica.awaitExact(replica, successor);
            DumpResult whole = DumpClient.fetch(relay.port(), Dump.excluding(before));
            Streams.assertFilteredCopy(Streams.fetch(relay, Dump.excluding(before)), whole);
            Position end = relay.position();
            List<Event> live = byPosition.readUntil(event -> event.end().equals(end));
            Streams.assertFilteredCopy(new DumpResult(live, null, false), whole);
        }
    }

    private static List<Event> nextTransaction(DumpClient client) {
        return client.readUntil(event -> event.is(EventType.XID));
    }

    private static void reload(Map<String, ?> settings) {
        long before = reloads();
        relay.account(CHANGING, settings).reload();
        LAB.await("the reload", () -> reloads() > before);
    }

    private static long reloads() {
        return relay.log()
                .lines()
                .filter(line -> line.contains("Reloaded the config"))
                .count();
    }
}
