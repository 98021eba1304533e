package io.binlogrelay.server.sql;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.Reply;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** A session with its outcomes as short texts: cells joined by spaces, rows by " / " and replies by "; ". */
record Client(SqlSession session) {
    Outcome outcome(String sql) {
        return session.execute(sql.getBytes(UTF_8)).toCompletableFuture().join();
    }

    String run(String sql) {
        return describe(outcome(sql));
    }

    String prepare(String sql) {
        return describe(
                session.prepare(sql.getBytes(UTF_8)).toCompletableFuture().join());
    }

    Reply reply(String sql) {
        return ((Outcome.Local) outcome(sql)).replies().get(0);
    }

    String errorMessage(String sql) {
        return ((Reply.Failed) reply(sql)).error().message();
    }

    List<String> columns(String sql) {
        return ((Reply.Rows) reply(sql))
                .columns().stream().map(Reply.Column::name).toList();
    }

    /** The first row, by column name. */
    Map<String, @Nullable String> row(String sql) {
        Reply.Rows rows = (Reply.Rows) reply(sql);
        Map<String, @Nullable String> row = new LinkedHashMap<>();
        for (int i = 0; i < rows.columns().size(); i++) {
            row.put(rows.columns().get(i).name(), rows.rows().get(0).get(i));
        }
        return row;
    }

    static String describe(Outcome outcome) {
        if (outcome instanceof Outcome.Local local) {
            return local.replies().stream().map(Client::describe).collect(Collectors.joining("; "));
        }
        return outcome instanceof Outcome.Ask ? "ask" : "forward";
    }

    static String describe(Reply reply) {
        if (reply instanceof Reply.Rows rows) {
            return rows.rows().isEmpty()
                    ? "no rows"
                    : rows.rows().stream()
                            .map(row -> row.stream()
                                    .map(String::valueOf)
                                    .collect(Collectors.joining(" "))
                                    .strip())
                            .collect(Collectors.joining(" / "))
                            .replace(FakeRelay.SOURCE_UUID, "A");
        }
        return reply instanceof Reply.Failed failed ? "error " + failed.error().code() : "ok";
    }
}
