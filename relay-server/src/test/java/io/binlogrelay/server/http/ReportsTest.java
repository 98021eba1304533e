package io.binlogrelay.server.http;

import static io.binlogrelay.server.http.HttpRig.consumer;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.SessionStatus;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.EventExecutor;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What /metrics and /status.json say. */
class ReportsTest {
    @AutoClose
    private final HttpRig rig;

    ReportsTest(@TempDir Path dataDir) throws IOException {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
    }

    @Test
    void unknownLagIsNeverZero() throws IOException {
        rig.connected(consumer(1, "level", 1, 0L), consumer(2, "parked", 2, null));

        assertThat(series("lag_seconds"))
                .containsExactly("consumer_lag_seconds{consumer=\"level\",server_id=\"1\",user=\"cdc\"} 0.0");
        assertThat(series("lag_bytes")).hasSize(1);
        assertThat(status().getAsJsonObject("syncer").get("lag_seconds").isJsonNull())
                .isTrue();
        assertThat(consumers("lag_bytes")).containsExactly("null", "0");

        rig.syncerLag = Duration.ZERO;
        rig.connected(consumer(1, "level", 1, 0L));
        assertThat(series("lag_seconds")).contains("syncer_lag_seconds 0.0", "consumers_max_lag_seconds 0.0");
    }

    @Test
    void listsTheSlowestFirstAndTheUnknownBeforeTheLevel() throws IOException {
        rig.connected(
                consumer(1, "a", 1, 0L), consumer(2, "b", 2, null), consumer(3, "c", 3, 1L), consumer(4, "d", 4, 70L));

        assertThat(consumers("connection_id")).containsExactly("4", "3", "2", "1");
        assertThat(series("max_lag_bytes")).containsExactly("consumers_max_lag_bytes 70.0");
    }

    @Test
    void tenThousandConsumersAreAllListedButOnlyTheSlowestGetSeries() throws IOException {
        rig.connected(LongStream.rangeClosed(1, 10_000)
                .mapToObj(id -> consumer(id, "host" + id, id, id))
                .toArray(SessionStatus[]::new));

        assertThat(consumers("name")).hasSize(10_000);
        assertThat(series("consumers{")).contains("consumers{state=\"catching_up\"} 10000.0");
        assertThat(series("consumer_lag_bytes"))
                .hasSize(200)
                .allMatch(line -> Double.parseDouble(line.substring(line.indexOf(' '))) > 9800);
    }

    @Test
    void labelsAreShortPlainAndUnique() throws IOException {
        String name = "a\"}\\\r\n\u001b" + Character.toString(0x202e) + "é".repeat(100);
        rig.connected(consumer(1, name + "1", 0, 5L), consumer(2, name + "2", 0, 9L));

        assertThat(series("consumer_lag_bytes"))
                .containsExactly("consumer_lag_bytes{consumer=\"a\\\"}\\\\????" + "é".repeat(56)
                        + "\",server_id=\"0\",user=\"cdc\"} 9.0");
    }

    @Test
    void consumersOnOneHostGetNamesOfTheirOwn() throws IOException {
        rig.connected(
                consumer(1, new ConsumerName("db7", 3307), 1, 0L),
                consumer(2, "db7", 2, 0L),
                consumer(3, "nat", 3, 0L),
                consumer(4, "nat", 0, 0L),
                consumer(5, "gone5", 9, 0L));
        rig.gone = new GoneConsumers(List.of(gone(5)), 1, 0, 0);

        assertThat(consumers("display_name"))
                .containsExactly(
                        "\"db7:3307\"",
                        "\"db7\"",
                        "\"nat (server id 3)\"",
                        "\"nat (connection 4)\"",
                        "\"gone5 (server id 9)\"");
        assertThat(consumers("name")).startsWith("\"db7\"", "\"db7\"");
    }

    @Test
    void onlyTheFirst200OfTheGoneGetSeries() throws IOException {
        rig.gone = new GoneConsumers(
                LongStream.rangeClosed(1, 1000).mapToObj(ReportsTest::gone).toList(), 5000, 0, 70);

        assertThat(series("gone_consumers")).containsExactly("gone_consumers 5000.0", "gone_consumers_held_bytes 70.0");
        assertThat(series("gone_consumer_since")).hasSize(200);
        assertThat(series("server_id=\"200\""))
                .containsExactly(
                        "gone_consumer_held_bytes{consumer=\"gone200\",server_id=\"200\",user=\"cdc\"} 70.0",
                        "gone_consumer_lag_bytes{consumer=\"gone200\",server_id=\"200\",user=\"cdc\"} 66.0",
                        "gone_consumer_since_timestamp_seconds{consumer=\"gone200\",server_id=\"200\",user=\"cdc\"} 10.0",
                        "gone_consumer_until_timestamp_seconds{consumer=\"gone200\",server_id=\"200\",user=\"cdc\"} 20.0");
    }

    private static GoneConsumers.Gone gone(long serverId) {
        return new GoneConsumers.Gone(
                new DumpStatus.Client(new ConsumerName("gone" + serverId, 0), "cdc", "", true),
                serverId,
                null,
                Instant.ofEpochSecond(10),
                "b.1",
                4L,
                66L,
                new GoneConsumers.Hold("b.1", 1, 70),
                Instant.ofEpochSecond(20));
    }

    @Test
    void fsyncTimeIsInSeconds() throws IOException {
        rig.counters.add(Counter.FSYNC_NANOS, 1_500_000_000);
        assertThat(series("fsync_")).containsExactly("fsync_seconds_total 1.5");
    }

    @Test
    void historyHasRatesOverTheTimeThatPassedAndForgetsOldSamples() {
        AtomicLong nanos = new AtomicLong();
        StatusHistory history = new StatusHistory(rig::status, ImmediateEventExecutor.INSTANCE, nanos::get);
        for (int i = 1; i <= StatusHistory.MAX_SAMPLES + 1; i++) {
            nanos.addAndGet(4_000_000_000L);
            rig.counters.add(Counter.SENT_BYTES, 4L * i);
            history.sample();
        }

        assertThat(history.samples())
                .hasSize(StatusHistory.MAX_SAMPLES)
                .startsWith(new StatusHistory.Sample("2026-03-01T12:00:00Z", 0, 2, null, null));
    }

    @Test
    void requestsShareABuildUntilItBegins() throws Exception {
        EventExecutor thread = new DefaultEventExecutor();
        try {
            CompletableFuture<Boolean> begun = new CompletableFuture<>();
            CompletableFuture<Integer> content = new CompletableFuture<>();
            ThrottledReport report = new ThrottledReport(
                    out -> {
                        begun.complete(true);
                        out.write(content.join());
                    },
                    false,
                    thread);
            CompletableFuture<byte[]> first = report.request();
            begun.get(20, TimeUnit.SECONDS);
            CompletableFuture<byte[]> second = report.request();
            CompletableFuture<byte[]> third = report.request();
            content.complete(7);

            assertThat(second.get(20, TimeUnit.SECONDS)).isSameAs(third.get()).isNotSameAs(first.get());
        } finally {
            thread.shutdownGracefully(0, 2, TimeUnit.SECONDS);
        }
    }

    private List<String> series(String part) throws IOException {
        return rig.get("/metrics")
                .lines()
                .filter(line -> line.startsWith("binlog_relay_") && line.contains(part))
                .map(line -> line.substring("binlog_relay_".length()))
                .toList();
    }

    private JsonObject status() throws IOException {
        return JsonParser.parseString(rig.get("/status.json")).getAsJsonObject();
    }

    private List<String> consumers(String key) throws IOException {
        return status().getAsJsonArray("consumers").asList().stream()
                .map(consumer -> consumer.getAsJsonObject().get(key))
                .map(JsonElement::toString)
                .toList();
    }
}
