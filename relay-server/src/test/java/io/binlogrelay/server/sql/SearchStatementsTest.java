package io.binlogrelay.server.sql;

import static io.binlogrelay.server.search.RowDrafts.commit;
import static io.binlogrelay.server.search.RowDrafts.fill;
import static io.binlogrelay.server.search.RowDrafts.rows;
import static io.binlogrelay.server.search.RowDrafts.statement;
import static io.binlogrelay.server.search.RowDrafts.time;
import static io.binlogrelay.server.search.RowDrafts.transaction;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.status.SyncerState;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SearchStatementsTest {
    private static final String FIND = "SHOW BINLOG TRANSACTIONS";
    private static final List<String> ALL = List.of(FIND, "SHOW BINLOG TOP TABLES", "SHOW BINLOG TOP TRANSACTIONS");
    private static final Access SHOP = new Access(
            true, new TableFilter(Set.of(TablePattern.parse("shop.*")), Set.of(), TableFilter.Unfilterable.STOP));

    private final FakeRelay relay = new FakeRelay();
    private final Client client = relay.connect(FakeRelay.READER);
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Deque<Runnable> waiting = new ArrayDeque<>();

    @BeforeEach
    void write() throws IOException {
        commit(log, 10, transaction(rows("shop.orders", Operation.DELETE, 200, 10)));
        commit(log, 20, transaction(rows("hr.hush", Operation.UPDATE, 3, 5000)));
        commit(log, 30, statement("ALTER TABLE shop.orders\n COMMENT '\u001b[2J'"));
        commit(log, 40, transaction(statement("DELETE FROM hr.hush")));
        relay.mirror.follow(log);
    }

    @Test
    void findsByEveryClauseInAnyOrder() {
        String delete =
                log.uuid() + ":1 2027-01-14 04:13:30.000000Z binlog.000001 158 3238 shop orders delete 200 null";

        assertThat(client.run(FIND + " MIN ROWS 100 OP delete, 'update' TABLE 'shop.o*', 'x.y' SINCE '1h' LIMIT 5"))
                .isEqualTo(delete);
        assertThat(client.run(FIND + " UNTIL '" + time(20) + "'")).isEqualTo(delete);
        client.run("SET time_zone = '+02:00'");
        assertThat(client.run(FIND + " UNTIL FROM_UNIXTIME(" + time(21).getEpochSecond() + ") - INTERVAL 1 SECOND"))
                .isEqualTo(delete);
        assertThat(client.row(FIND + " OP DDL"))
                .containsEntry("Statement", "ALTER TABLE shop.orders\\n COMMENT '\\u001B[2J'");
    }

    @Test
    void saysHowFarItWentAndWarnsUnlessTheRelayIsStreaming() {
        String early = FIND + " UNTIL '" + time(20) + "'";
        assertThat(((Reply.Rows) client.reply(early)).warnings()).isZero();
        assertThat(client.run("SHOW WARNINGS")).startsWith("Note 1105 Searched up to binlog.000001:");

        relay.state = SyncerState.HALTED;
        assertThat(((Reply.Rows) client.reply(early)).warnings()).isOne();
        assertThat(client.run("SHOW WARNINGS")).contains("not streaming");
    }

    @Test
    void aStatementOnThousandsOfTablesIsGivenOnce() throws IOException {
        String tables = IntStream.range(0, 3000).mapToObj(i -> "big.t" + i).collect(Collectors.joining(","));
        commit(log, 50, statement("DROP TABLE " + tables));
        relay.mirror.follow(log);

        assertThat(client.run(FIND + " TABLE 'big.*'"))
                .containsOnlyOnce("DROP TABLE")
                .contains("t2999 ddl null (the same statement)");
    }

    @Test
    void theWaitForItsTurnCountsTowardsASearchsTime() {
        relay.searching = waiting::add;
        CompletableFuture<Outcome> outcome = begin(client);
        relay.searchClock = FakeRelay.NOW.plusSeconds(601);
        waiting.remove().run();

        assertThat(outcome.thenApply(Client::describe)).isCompletedWithValue("error 3024");
    }

    @Test
    void givesTheBusiestTablesAndTheLargestTransactions() {
        assertThat(client.row("SHOW BINLOG TOP TABLES"))
                .containsAllEntriesOf(
                        Map.of("Table", "hush", "Updated", "3", "Transactions", "1", "Bar", "#".repeat(20)));
        assertThat(client.row("SHOW BINLOG TOP TRANSACTIONS TABLE 'shop.*' LIMIT 1"))
                .containsAllEntriesOf(Map.of("Size", "3238", "Rows", "200", "Tables", "shop.orders"));
    }

    @Test
    void warnsOfALimitAndOfWhatItCannotSeeInto() {
        assertThat(((Reply.Rows) client.reply(FIND + " LIMIT 1")).warnings()).isOne();
        assertThat(client.run("SHOW WARNINGS")).contains("only the first 1 transactions; more match");

        client.run("SHOW BINLOG TOP TABLES LIMIT 1");
        assertThat(client.run("SHOW WARNINGS")).contains("first 1 of 3 tables", "1 of the range's transactions");
    }

    @Test
    void aResultThatIsTooLargeIsAnErrorThatSaysHowToGoOn() throws IOException {
        IntStream.range(0, 10_000)
                .forEach(i -> commit(log, 50, transaction(rows("shop.t" + i, Operation.INSERT, 1, 0))));
        relay.mirror.follow(log);

        assertThat(client.errorMessage(FIND))
                .contains("UNTIL '2027-01-14 04:14:10.000000Z' and one SINCE '2027-01-14 04:14:10.000000Z'");
        assertThat(client.errorMessage("SHOW BINLOG TOP TABLES")).contains("add LIMIT 10000");
        assertThat(((Reply.Rows) client.reply(FIND + " LIMIT 10000")).rows()).hasSize(10_000);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '"', textBlock = """
            TRANSACTIONS SINCE '2026-03-01 14:30' | for UTC
            TRANSACTIONS SINCE NULL               | Give a time
            TRANSACTIONS SINCE '1h' UNTIL '2h'    | The range is empty
            TRANSACTIONS TABLE 'orders'           | database.table
            TRANSACTIONS OP truncate              | must be insert
            TRANSACTIONS LIMIT 1 LIMIT 2          | the end of the statement
            TRANSACTIONS LIMIT 0                  | at least 1
            TOP TABLES MIN ROWS 5                 | the end of the statement
            TOP TRANSACTIONS LIMIT 1001           | is 1000
            TOP                                   | TABLES or TRANSACTIONS
            """)
    void aMistakeIsExplainedByTheRelayAlsoWithPassThrough(String rest, String advice) {
        assertThat(relay.connect(FakeRelay.CDC).errorMessage("SHOW BINLOG " + rest))
                .contains(advice);
    }

    @Test
    void isNeverForwarded() {
        Client cdc = relay.connect(FakeRelay.CDC);
        cdc.session().sourceOpened();
        for (String search : ALL) {
            assertThat(cdc.run(search)).contains("orders");
            assertThat(cdc.run("SHOW WARNINGS")).contains("statement-format DML");
            assertThat(cdc.run("SELECT * FROM t; " + search)).isEqualTo("error 1235");
            assertThat(cdc.prepare(search)).isEqualTo("error 1295");
        }
    }

    @Test
    void anOpenConnectionObeysTheAccountsCurrentTablesAndDump() {
        for (String search : ALL) {
            relay.access.set("reader", SHOP);
            assertThat(client.run(search)).contains("orders").doesNotContain("hush");
            assertThat(client.run("SHOW WARNINGS")).startsWith("Warning 1105 The range has statement-format DML");

            relay.access.set("reader", new Access(false, TableFilter.NONE));
            assertThat(client.run(search)).isEqualTo("error 1227");
        }
    }

    @Test
    void aReloadThatNarrowsTheAccountEndsItsRunningSearch() {
        relay.onSearchStep = () -> relay.access.set("reader", SHOP);
        assertThat(client.errorMessage(FIND)).contains("a reload has changed");
    }

    @Test
    void aKillEndsTheWorkAtItsNextStepAndSparesTheNextStatement() throws IOException {
        fill(log, 4);
        relay.mirror.follow(log);
        AtomicInteger steps = new AtomicInteger();
        relay.onSearchStep = () -> {
            if (steps.incrementAndGet() == 3) {
                client.session().cancel();
            }
        };

        assertThat(client.run(FIND)).isEqualTo("error 1317");
        assertThat(steps).hasValue(3);
        assertThat(client.run(FIND)).contains("orders");
    }

    @Test
    void aSearchEndsAfterTenMinutes() {
        relay.onSearchStep = () -> relay.searchClock = FakeRelay.NOW.plusSeconds(601);
        assertThat(client.run(FIND)).isEqualTo("error 3024");
    }

    @Test
    void anAccountsSearchesTakeTurnsAndHoldUpNothingElse() {
        relay.searching = waiting::add;
        List<Client> clients =
                Stream.generate(() -> relay.connect(FakeRelay.READER)).limit(8).toList();
        List<CompletableFuture<Outcome>> outcomes =
                clients.stream().map(SearchStatementsTest::begin).toList();
        assertThat(waiting).hasSize(1);
        assertThat(client.run(FIND)).isEqualTo("error 1226");
        assertThat(client.run("SHOW BINLOG EVENTS LIMIT 1")).doesNotContain("error");
        begin(relay.connect(FakeRelay.ADMIN));
        assertThat(waiting).hasSize(2);

        clients.get(7).session().cancel();
        assertThat(Client.describe(outcomes.get(7).getNow(null))).isEqualTo("error 1317");

        while (!waiting.isEmpty()) {
            waiting.remove().run();
        }
        assertThat(Client.describe(outcomes.get(6).getNow(null))).contains("orders");
        relay.searching = Runnable::run;
        assertThat(client.run(FIND)).contains("orders");
    }

    @Test
    void isInTheAuditTrailAsARead() {
        client.run("show binlog transactions op delete table 'shop.*' since '1h'");
        assertThat(relay.audit.lines())
                .singleElement()
                .asString()
                .contains("events_read", FIND + " TABLE 'shop.*' OP delete SINCE '1h'", "rows=1");
    }

    private static CompletableFuture<Outcome> begin(Client who) {
        return who.session().execute(FIND.getBytes(UTF_8)).toCompletableFuture();
    }
}
