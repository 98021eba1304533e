package io.binlogrelay.it.http;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Watches a relay with an archive, two real replicas and a mixed fleet of test clients for two minutes, and leaves the picture for
 * docs/status-page.png in it-tests/target.
 */
@Tag("soak")
class BusyPageIT {
    private static final Login CDC = new Login("cdc", "cdc-secret");
    private static final int FLEET = 240;
    private static final int TICKS = 1200;

    @AutoClose
    private final Lab lab = new Lab();

    private final Mysql source = lab.source("--max-binlog-size=24M");
    private final Replica replica = lab.replica("--report-host=standby-01", "--replicate-ignore-db=shop");
    private final Replica leaver = lab.replica("--report-host=reports-02", "--replicate-ignore-db=shop");
    private final FaultProxy link = lab.proxy(source);
    private final Relay relay = lab.relay(link.port())
            .set("name", "shard7")
            .archive(lab.bucket())
            .set("archive.interval", "5s")
            .account(CDC, Map.of())
            .set("listen.write_timeout", "10m")
            .set("listen.max_connections", 1000)
            .atFullSpeed();
    private long lastServerId = 100;

    @Test
    void thePageKeepsUpWithABusyRelay() throws Exception {
        source.exec("CREATE DATABASE shop", "CREATE TABLE shop.orders (body BLOB) ENGINE=BLACKHOLE");
        for (int i = 0; i < 3000; i++) {
            write(60_000);
        }
        relay.start().awaitCaughtUp(source);
        lab.await("the first files to be only in the archive", () -> {
            relay.exec("PURGE BINARY LOGS TO 'binlog.000004'");
            return Files.notExists(relay.binlog("binlog.000003"));
        });
        // So that the first copy does not dwarf the plots.
        relay.restart();
        String executed = source.gtidExecuted();
        for (Replica each : List.of(replica, leaver)) {
            each.exec("SET GLOBAL gtid_purged = '" + executed + "'");
            each.followByGtid(relay.port());
        }
        for (int i = 1; i <= FLEET; i++) {
            follow("replica-%03d".formatted(i), Login.REPLICA, Dump.excluding(executed), 0);
        }
        follow("warehouse-loader", CDC, Dump.from(Position.startOf("binlog.000002")), Long.MAX_VALUE);
        follow("audit-archiver", CDC, Dump.from(Position.startOf("binlog.000003")), 110);
        follow("search-indexer", CDC, Dump.from(Position.startOf("binlog.000004")), 100);
        follow("cache-invalidator", CDC, Dump.excluding(executed), 0);

        Browser browser = lab.own(new Browser(lab));
        browser.open(relay);
        for (int tick = 0; tick < TICKS; tick++) {
            double burst = 3 * Math.exp(-Math.pow((tick - 750) / 70.0, 2));
            write((int) (8000 * (1.4 + 0.4 * Math.sin(tick / 60.0) + burst)));
            Thread.sleep(100);
            switch (tick) {
                case 200 -> leaver.kill();
                case 400 -> link.stall();
                case 420 -> {
                    link.cut();
                    link.resume();
                }
                case 900 -> follow("replica-new", Login.REPLICA, Dump.from(Position.FIRST), 20);
                default -> {}
            }
        }

        browser.screenshot(Folders.project().resolve("it-tests/target/status-page.png"));
        assertThat(browser.texts("#rows tr").get(0)).contains("reports-02", "Gone since");
        assertThat(browser.texts("#rows tr").get(1)).contains("warehouse-loader", "Has taken no bytes");
        assertThat(browser.texts("#range .archived")).hasSize(1);
        assertThat(browser.texts("#consumer-count")).containsExactly(FLEET + 6 + " connected");
        browser.resize(390, 900);
        browser.open(relay);
        browser.screenshot(Folders.project().resolve("it-tests/target/status-page-narrow.png"));
        assertThat(new Looks(browser).misfits()).isEmpty();
        assertThat(browser.complaints()).isEmpty();
    }

    @Test
    void consumersAreNotChargedWithTheLagOfARelayThatCatchesUp() {
        source.exec("CREATE DATABASE shop", "CREATE TABLE shop.orders (body BLOB) ENGINE=BLACKHOLE");
        relay.start().awaitCaughtUp(source);
        for (int i = 0; i < 12; i++) {
            follow("replica-" + i, Login.REPLICA, Dump.from(source.position()), 0);
        }
        relay.exec("STOP REPLICA");
        source.exec("SET timestamp = UNIX_TIMESTAMP() - 86400");
        for (int i = 0; i < 3000; i++) {
            write(60_000);
        }
        relay.exec("START REPLICA");

        List<Double> lags = new ArrayList<>();
        lab.await("the relay to catch up", () -> {
            JsonObject status =
                    JsonParser.parseString(relay.http("/status.json").body()).getAsJsonObject();
            status.getAsJsonArray("consumers").asList().stream()
                    .map(JsonElement::getAsJsonObject)
                    .filter(consumer ->
                            consumer.get("lag_bytes") instanceof JsonPrimitive bytes && bytes.getAsLong() > 0)
                    .forEach(consumer -> lags.add(consumer.get("lag_seconds").getAsDouble()));
            return relay.position().equals(source.position());
        });
        assertThat(lags).isNotEmpty().allMatch(seconds -> seconds < 3600);
    }

    private void write(int bytes) {
        source.exec("INSERT INTO shop.orders VALUES (REPEAT('x', " + bytes + "))");
    }

    /** Reads until the lab closes the client, resting after each transaction. */
    private void follow(String name, Login login, Dump start, long restMs) {
        long serverId = ++lastServerId;
        DumpClient client = lab.own(DumpClient.connect(relay.port(), login, Map.of()))
                .register(serverId, name, 3306)
                .dump(start.blocking().withServerId(serverId));
        Thread reader = new Thread(() -> {
            try {
                while (true) {
                    client.readUntil(event -> event.is(EventType.GTID));
                    Thread.sleep(restMs);
                }
            } catch (InterruptedException | UncheckedIOException e) {
                client.close();
            }
        });
        reader.setDaemon(true);
        reader.start();
    }
}
