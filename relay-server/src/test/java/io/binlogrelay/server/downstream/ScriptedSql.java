package io.binlogrelay.server.downstream;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.sql.SqlSession;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.atomic.AtomicInteger;

/** Answers a statement with its own text, unless it is one of a few that tests use to steer the command loop. */
final class ScriptedSql implements SqlSession {
    final CompletableFuture<Outcome> slowOutcome = new CompletableFuture<>();
    final AtomicInteger executed = new AtomicInteger();
    final AtomicInteger cancelled = new AtomicInteger();
    final AtomicInteger forwardsSucceeded = new AtomicInteger();
    volatile Duration waitTimeout = Duration.ofHours(1);
    volatile Duration writeTimeout = Duration.ofHours(1);
    volatile long heapBytes;
    private String database;

    static Reply echo(String text) {
        return new Reply.Rows(List.of(new Reply.Column("c", Reply.ColumnType.TEXT)), List.of(List.of(text)));
    }

    @Override
    public CompletionStage<Outcome> execute(byte[] sql) {
        executed.incrementAndGet();
        String text = new String(sql, UTF_8);
        return switch (text) {
            case "slow" -> slowOutcome;
            case "big" -> CompletableFuture.completedFuture(Outcome.Local.of(echo("x".repeat(100_000))));
            case "two" -> CompletableFuture.completedFuture(new Outcome.Local(List.of(Reply.OK, echo(text))));
            case "forward" -> prepare(sql);
            default -> CompletableFuture.completedFuture(Outcome.Local.of(echo(text)));
        };
    }

    @Override
    public CompletionStage<Outcome> prepare(byte[] sql) {
        return CompletableFuture.completedFuture(new Outcome.Forward(forwardsSucceeded::incrementAndGet));
    }

    @Override
    public void cancel() {
        cancelled.incrementAndGet();
    }

    @Override
    public Outcome use(String name) {
        database = name;
        return Outcome.Local.of(Reply.OK);
    }

    @Override
    public void reset() {}

    @Override
    public void allowMultiStatements(boolean allowed) {}

    @Override
    public String statistics() {
        return "Uptime: 1";
    }

    @Override
    public String userVariable(String name) {
        return null;
    }

    @Override
    public Duration netWriteTimeout() {
        return writeTimeout;
    }

    @Override
    public Duration waitTimeout() {
        return waitTimeout;
    }

    @Override
    public String database() {
        return database;
    }

    @Override
    public long heapBytes() {
        return heapBytes;
    }

    @Override
    public int status() {
        return ServerStatus.AUTOCOMMIT;
    }

    @Override
    public List<byte[]> sourceOpened() {
        return List.of();
    }
}
