package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.workload.RowWriter;
import io.debezium.engine.ChangeEvent;
import io.debezium.engine.DebeziumEngine;
import io.debezium.engine.format.Json;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Properties;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;

/** Debezium's embedded engine with its MySQL connector. Offsets and received records outlast a stop. */
final class Debezium implements AutoCloseable {
    private static final AtomicLong SERVER_IDS = new AtomicLong(5400);

    private final Lab lab;
    private final Properties config = new Properties();
    private final List<JsonObject> changes = Collections.synchronizedList(new ArrayList<>());
    private DebeziumEngine<ChangeEvent<String, String>> engine;
    private CompletableFuture<Void> polling;
    private CompletableFuture<Void> ended;

    private Debezium(Lab lab, int port, Map<String, String> settings) {
        this.lab = lab;
        long serverId = SERVER_IDS.incrementAndGet();
        String name = "debezium" + serverId;
        Path folder = lab.folder(name);
        config.put("name", name);
        config.put("topic.prefix", name);
        config.put("connector.class", "io.debezium.connector.mysql.MySqlConnector");
        config.put("database.hostname", "127.0.0.1");
        config.put("database.port", Integer.toString(port));
        config.put("database.user", Accounts.CDC.user());
        config.put("database.password", Accounts.CDC.password());
        config.put("database.server.id", Long.toString(serverId));
        config.put("offset.storage.file.filename", folder.resolve("offsets").toString());
        config.put("offset.flush.interval.ms", "0");
        config.put("schema.history.internal", "io.debezium.storage.file.history.FileSchemaHistory");
        config.put(
                "schema.history.internal.file.filename",
                folder.resolve("history").toString());
        config.put("include.schema.changes", "false");
        config.put("tombstones.on.delete", "false");
        config.put("converter.schemas.enable", "false");
        config.put("poll.interval.ms", "20");
        // A retry would hide a fault of the relay.
        config.put("errors.max.retries", "0");
        config.putAll(settings);
    }

    static Debezium reading(Server server) {
        return reading(server.lab(), server.port(), Map.of());
    }

    static Debezium reading(Lab lab, int port, Map<String, String> settings) {
        return lab.own(new Debezium(lab, port, settings)).start();
    }

    Debezium start() {
        CompletableFuture<Void> end = new CompletableFuture<>();
        ended = end;
        CompletableFuture<Void> polls = new CompletableFuture<>();
        polling = polls;
        engine = DebeziumEngine.create(Json.class)
                .using(config)
                .using((boolean success, String message, Throwable error) -> {
                    if (success) {
                        end.complete(null);
                    } else {
                        end.completeExceptionally(new AssertionError(message, error));
                    }
                })
                .using(new DebeziumEngine.ConnectorCallback() {
                    @Override
                    public void pollingStarted() {
                        polls.complete(null);
                    }
                })
                .notifying((batch, committer) -> {
                    for (ChangeEvent<String, String> record : batch) {
                        committer.markProcessed(record);
                    }
                    try {
                        committer.markBatchFinished();
                    } finally {
                        // A stop may interrupt this thread after the offset has been saved.
                        batch.forEach(record -> changes.add(comparable(record.value())));
                    }
                })
                .build();
        new Thread(engine, config.getProperty("name")).start();
        return this;
    }

    /** Rows of the snapshot, in order. */
    List<JsonObject> snapshot() {
        return changes().stream().filter(Debezium::isSnapshot).toList();
    }

    /** Changes from the binlog, in order. */
    List<JsonObject> streamed() {
        return changes().stream().filter(change -> !isSnapshot(change)).toList();
    }

    /** "id.part" of each row of {@link RowWriter#TABLE} that has arrived, by either way. */
    List<String> writtenRows() {
        return changes().stream()
                .filter(change -> source(change, "table").equals("entries"))
                .map(change -> change.getAsJsonObject("after"))
                .map(row -> row.get("id") + "." + row.get("part"))
                .toList();
    }

    /** Waits for the last row, then insists on having seen each exactly once. */
    void awaitEachRowOnce(List<String> rows) {
        await(rows.size() + " rows", () -> new HashSet<>(writtenRows()).containsAll(rows));
        assertThat(writtenRows().stream().sorted().toList())
                .isEqualTo(rows.stream().sorted().toList());
    }

    void await(String what, BooleanSupplier condition) {
        lab.await("Debezium to deliver " + what, () -> {
            ended.getNow(null); // Throws if the engine has failed.
            return condition.getAsBoolean();
        });
    }

    static List<String> writtenRows(Mysql source) {
        return source.sql().column("SELECT CONCAT(id, '.', part) FROM " + RowWriter.TABLE);
    }

    static String source(JsonObject change, String field) {
        return change.getAsJsonObject("source").get(field).getAsString();
    }

    @Override
    public void close() throws IOException {
        // The engine refuses to stop while it starts.
        lab.await("Debezium to have started", () -> polling.isDone() || ended.isDone());
        if (!ended.isDone()) {
            engine.close();
            try {
                ended.join();
            } catch (CompletionException e) {
                // The engine stops its converters before its polling, and so rejects a batch that comes just then.
                // It saves no offset for that batch.
                if (!(e.getCause().getCause() instanceof RejectedExecutionException)) {
                    throw e;
                }
            }
        }
    }

    /** Stops the engine, whether or not the loss of its link has made it fail. */
    void abandon() throws IOException {
        try {
            close();
        } catch (CompletionException | IllegalStateException expected) {
            ended.exceptionally(failure -> null).join();
        }
    }

    private List<JsonObject> changes() {
        return List.copyOf(changes);
    }

    private static boolean isSnapshot(JsonObject change) {
        return change.get("op").getAsString().equals("r");
    }

    /** Without the engine's name and the time at which it read the change. */
    private static JsonObject comparable(String json) {
        JsonObject change = JsonParser.parseString(json).getAsJsonObject();
        List.of("ts_ms", "ts_us", "ts_ns").forEach(change::remove);
        change.getAsJsonObject("source").remove("name");
        return change;
    }
}
