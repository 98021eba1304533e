package io.binlogrelay.server.sql;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.fuzz.Target;
import java.io.IOException;
import java.io.InputStream;
import java.util.List;
import java.util.concurrent.CompletionStage;
import java.util.stream.Stream;

/** The tokenizer, the parser and the evaluator, for an admin and for an account with pass-through. */
public final class SqlTarget implements Target {
    private static final int INTERNAL_ERROR = 1815;

    private final FakeRelay relay = new FakeRelay();

    @Override
    public List<byte[]> seeds() throws IOException {
        try (InputStream in = SqlTarget.class.getResourceAsStream("client-statements.txt")) {
            return Stream.concat(
                            new String(in.readAllBytes(), UTF_8)
                                    .lines()
                                    .filter(line -> line.contains(" => "))
                                    .map(line -> line.split(" => ")[0]),
                            Stream.of(
                                    "PURGE BINARY LOGS BEFORE NOW() - INTERVAL 1 DAY",
                                    "CHANGE REPLICATION SOURCE TO SOURCE_HOST = 'b', SOURCE_PORT = 1; START REPLICA",
                                    "SHOW BINLOG EVENTS IN 'binlog.000001' FROM 4 LIMIT 1, 2",
                                    "SHOW BINLOG TRANSACTIONS TABLE 'a.*', '`b c`.d' OP ddl SINCE '1h 5m ago' MIN ROWS 1 LIMIT 2",
                                    "SHOW BINLOG TOP TABLES SINCE '2026-03-01 14:30:00Z' UNTIL NOW() + INTERVAL 9 YEAR",
                                    "SELECT IF(1 < 2.5, CONCAT('a', @x), GTID_SUBTRACT('', '')), FROM_UNIXTIME(1)"))
                    .map(sql -> sql.getBytes(UTF_8))
                    .toList();
        }
    }

    @Override
    public void run(byte[] input) {
        relay.actions.clear();
        for (Account account : List.of(FakeRelay.ADMIN, FakeRelay.CDC)) {
            SqlSession session = relay.connect(account).session();
            for (CompletionStage<Outcome> stage : List.of(session.execute(input), session.prepare(input))) {
                if (stage.toCompletableFuture().join() instanceof Outcome.Local local) {
                    assertThat(local.replies())
                            .noneMatch(reply -> reply instanceof Reply.Failed failed
                                    && failed.error().code() == INTERNAL_ERROR);
                } else {
                    assertThat(account.passThrough()).as("may reach the source").isTrue();
                }
            }
        }
    }
}
