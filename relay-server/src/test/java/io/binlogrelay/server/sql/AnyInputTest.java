package io.binlogrelay.server.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.Account;
import java.util.List;
import java.util.concurrent.CompletionStage;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;

/** No input gets past the parser's own errors, and none takes a control statement to the source. */
class AnyInputTest {
    private static final int INTERNAL_ERROR = 1815;
    private static final String[] PIECES = """
            SELECT SET SHOW KILL PURGE BINARY LOGS BEFORE TO CHANGE MASTER REPLICA STATUS VARIABLES WHERE LIKE IN IS NOT
            NULL AND OR LIMIT FROM AS NAMES DEFAULT GLOBAL PREPARE INTERVAL DAY YEAR BINLOG EVENTS GRANTS FOR USE value
            ( ) , ; = < + - * . ' " ` \\ @ @@ @a @@time_zone time_zone wait_timeout /* */ /*! /*!50000 /*!123456 -- # $$
            0 1 2.5 99999999999999999999 '' '%' '2024-01-01' '1:2:3' é now() date_add( timediff( from_unixtime( if(
            """.split("\\s+");

    private final FakeRelay relay = new FakeRelay();

    @Provide
    Arbitrary<String> nearlySql() {
        Arbitrary<String> opening = Arbitraries.of("", "SELECT ", "SET ", "SHOW ", "SHOW VARIABLES WHERE ", "KILL ");
        return opening.flatMap(
                start -> Arbitraries.of(PIECES).list().ofMaxSize(9).map(pieces -> start + String.join(" ", pieces)));
    }

    @Provide
    Arbitrary<String> calls() {
        Arbitrary<String> argument = Arbitraries.of(
                "NULL",
                "0",
                "-1",
                "2.5",
                "9".repeat(60),
                "''",
                "'day'",
                "'9999-12-31'",
                "'0000-01-01'",
                "'9:9:9'",
                "NOW()");
        return Arbitraries.of(
                        "date_add",
                        "date_sub",
                        "timediff",
                        "time_to_sec",
                        "from_unixtime",
                        "unix_timestamp",
                        "if",
                        "gtid_subtract",
                        "gtid_subset",
                        "concat",
                        "like",
                        "in")
                .flatMap(name -> argument.list()
                        .ofMaxSize(3)
                        .map(list -> "SELECT " + name + "(" + String.join(",", list) + ")"));
    }

    @Property(seed = "11", tries = 5000)
    void anyRunOfTokensGetsAnAnswer(@ForAll("nearlySql") String sql) {
        assertAnswered(sql.getBytes(UTF_8));
    }

    @Property(seed = "12", tries = 2000)
    void anyCallGetsAnAnswer(@ForAll("calls") String sql) {
        assertAnswered(sql.getBytes(UTF_8));
    }

    @Property(seed = "13", tries = 1000)
    void anyBytesGetAnAnswer(@ForAll byte[] sql) {
        assertAnswered(sql);
    }

    @Property(seed = "14", tries = 2000)
    void nothingAfterAControlStatementGetsItForwarded(@ForAll("nearlySql") String rest) {
        assertThat(relay.connect(FakeRelay.CDC).run("DO 1; /*!99999 PURGE */ " + rest))
                .isNotEqualTo("forward");
    }

    private void assertAnswered(byte[] sql) {
        for (Account account : List.of(FakeRelay.ADMIN, FakeRelay.CDC)) {
            SqlSession session = relay.connect(account).session();
            for (CompletionStage<Outcome> stage : List.of(session.execute(sql), session.prepare(sql))) {
                Outcome outcome = stage.toCompletableFuture().join();
                assertThat(Client.describe(outcome)).doesNotContain("error " + INTERNAL_ERROR);
                assertThat(outcome instanceof Outcome.Local || account.passThrough())
                        .isTrue();
            }
        }
    }
}
