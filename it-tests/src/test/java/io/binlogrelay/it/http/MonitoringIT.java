package io.binlogrelay.it.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.contentOf;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** One relay's life as Prometheus, a load balancer and a browser see it. Each test leaves the stage for the next. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class MonitoringIT {
    private static final String MARKUP = "<img src=x onerror=\"window.ran=1\"></script>";
    private static final String HOSTILE = MARKUP + "\"}\\\n\u001b[2J" + Character.toString(0x202e) + "é";
    private static final String HOSTILE_SHOWN = MARKUP + "\"}\\\\u000a\\u001b[2J\\u202eé";
    private static final String NAMES = "#rows td:first-child p:first-child";
    private static final int CROWD = 1000;

    @AutoClose
    private final Lab lab = new Lab();

    private final Mysql source = lab.source();
    private final Replica replica = lab.replica("--report-host=db7");
    private final FaultProxy link = lab.proxy(source);
    private final Relay relay = lab.relay(link.port())
            .set("name", "shard7")
            .set("listen.write_timeout", "10m")
            .set("source.max_backoff", "200ms");
    private final Browser browser = lab.own(new Browser(lab));

    MonitoringIT() throws IOException {}

    @Test
    @Order(1)
    void isAliveButNotReadyUntilTheFirstFileArrives() throws IOException {
        link.refuse();
        relay.launch().awaitListening();
        lab.await("/healthz", () -> relay.http("/healthz").statusCode() == 200);

        assertThat(relay.http("/readyz").statusCode()).isEqualTo(503);
        assertThat(metrics()).containsEntry("ready", 0.0).doesNotContainKey("syncer_lag_seconds");
        browser.open(relay);
        assertThat(browser.texts("#relay-state, #range-summary")).containsExactly("not ready", "The store is empty");
        int balanced = startHaproxy();
        awaitHaproxy("code: 503");

        link.resume();
        awaitHaproxy("relays/relay is UP");
        assertThat(DumpClient.fetch(balanced, Dump.from(Position.FIRST)).events())
                .isNotEmpty();
        browser.awaitText("#source-state", "streaming");
        assertThat(browser.complaints()).isEmpty();
    }

    @Test
    @Order(2)
    void showsWhoIsBehindAndWhy() {
        follow("stuck", 11, Position.FIRST);
        // The page sees it take its first megabytes, which must not show as a rate once it has stalled.
        browser.awaitText(NAMES, "stuck");
        // More than the socket buffers of a client that does not read can hold. In small steps, so that it
        // stalls at the tail, where there is no next event to take a time from.
        source.exec("CREATE DATABASE big", "CREATE TABLE big.t (b LONGBLOB) ENGINE=BLACKHOLE");
        for (int i = 0; i < 512; i++) {
            source.exec("INSERT INTO big.t VALUES (REPEAT('x', 1 << 15))");
        }
        source.rotate();
        RowWriter.write(source, 3);
        relay.awaitCaughtUp(source);
        follow("level", 12, source.position());
        lab.await("both to settle", () -> consumers("state").equals(List.of("blocked", "caught_up")));

        long sourceBytes = source.sql().rows("SHOW BINARY LOGS").stream()
                .mapToLong(file -> Long.parseLong(requireNonNull(file.get("File_size"))))
                .sum();
        lab.await("the lag to be the unsent bytes", () -> {
            JsonObject stuck = status().getAsJsonArray("consumers").get(0).getAsJsonObject();
            return stuck.get("lag_bytes").getAsLong()
                    == sourceBytes - stuck.get("position").getAsLong();
        });
        assertThat(metrics())
                .containsEntry("store_size_bytes", (double) sourceBytes)
                .containsEntry("store_files", 2.0)
                .containsEntry("syncer_state{state=\"streaming\"}", 1.0)
                .containsEntry("consumers{state=\"blocked\"}", 1.0)
                .containsKey("consumer_lag_seconds{consumer=\"stuck\",server_id=\"11\",user=\"replica\"}")
                .containsEntry("consumer_lag_bytes{consumer=\"level\",server_id=\"12\",user=\"replica\"}", 0.0)
                .hasEntrySatisfying(
                        "ingested_bytes_total", bytes -> assertThat(bytes).isGreaterThan(16 << 20))
                .hasEntrySatisfying(
                        "consumers_max_lag_bytes", bytes -> assertThat(bytes).isGreaterThan(1 << 20));
        assertThat(status().getAsJsonObject("store").get("gtid_executed").getAsString())
                .isEqualTo(source.gtidExecuted());
        assertThat(relay.cliWithConfig("status").orFail())
                .containsSubsequence(
                        "streaming", source.position().file(), "replica@stuck", "blocked", "replica@level");

        browser.awaitText("#consumer-detail", "1\u00a0caught\u00a0up · 1\u00a0blocked");
        assertThat(browser.texts(NAMES)).containsExactly("stuck", "level");
        assertThat(browser.texts("#range .pin")).containsExactly("stuck", "level");
        browser.awaitText("#rows tr:first-child", "Has taken no bytes");
        assertThat(browser.texts("#rows tr:first-child td:nth-child(4)")).containsExactly("0 B/s");
        lab.await(
                "its lag to be the worst",
                () -> browser.texts("#lag-out").get(0).matches("worst lag [1-9].*"));
        assertThat(browser.texts("h1")).containsExactly("shard7");
        assertThat(metrics().keySet()).anyMatch(series -> series.startsWith("build{name=\"shard7\""));
        assertThat(browser.texts("#plot-in .curve")).hasSize(1);
    }

    @Test
    @Order(3)
    void aReplicaThatIsSwitchedOffShowsAsGoneAndAOneOffReaderDoesNot() {
        Position end = source.position();
        replica.followByPosition(relay.port(), end);
        lab.await("it to be level", () -> consumers("state").equals(List.of("blocked", "caught_up", "caught_up")));
        String name = "db7:" + replica.port();
        browser.awaitText(NAMES, name);
        source.version()
                .client(
                        "mysqlbinlog",
                        relay.port(),
                        Login.REPLICA,
                        "--read-from-remote-server",
                        "--connection-server-id=77",
                        end.file())
                .orFail();
        replica.kill();

        browser.awaitText("#consumers-state.bad", "1 gone");
        assertThat(browser.texts("#notices p")).containsExactly("1 consumer gone: " + name + ".");
        assertThat(browser.texts("#rows tr").get(0))
                .containsSubsequence(
                        name,
                        "server id " + replica.serverId(),
                        "gone",
                        end.toString(),
                        "Gone since 20",
                        "Holds ",
                        " until 20",
                        "FORGET CONSUMER " + replica.serverId());
        assertThat(browser.texts("#holds").get(0)).contains("1 gone consumer and", "one-off reader");
        JsonObject gone = status().getAsJsonObject("gone")
                .getAsJsonArray("consumers")
                .get(0)
                .getAsJsonObject();
        assertThat(Duration.between(
                        Instant.parse(gone.get("since").getAsString()),
                        Instant.parse(gone.get("until").getAsString())))
                .hasHours(24);
        assertThat(metrics())
                .containsEntry("gone_consumers", 1.0)
                .containsEntry(
                        "gone_consumer_held_bytes{consumer=\"db7\",server_id=\"%d\",user=\"replica\"}"
                                .formatted(replica.serverId()),
                        gone.getAsJsonObject("held").get("size_bytes").getAsDouble());
        assertThat(relay.cliWithConfig("status").orFail())
                .containsSubsequence("shard7", "2, and 1 gone", "replica@" + name, end.toString());
    }

    @Test
    @Order(4)
    void aRowNamesBothIdsAndIsFoundByWhatItShows() {
        String connectionId = "connection id " + consumers("connection_id").get(1);
        assertThat(browser.texts("#rows tr").get(2)).contains("level", "server id 12", connectionId, "127.0.0.1:");
        assertThat(browser.texts("[title], svg title")).as("tooltips").isEmpty();

        for (String shown : List.of("server id 12", connectionId, "caught up", "LEVEL replica")) {
            browser.type("#search", shown);
            assertThat(browser.texts(NAMES)).as(shown).containsExactly("level");
        }
        browser.click("#file-list summary");
        browser.awaitText("#files li", "binlog.000001 · 16");
    }

    @Test
    @Order(5)
    void canBeReadOnAPhoneAndADeskInLightAndDark() throws IOException {
        Looks looks = new Looks(browser);
        browser.setTimeZone("Asia/Kolkata");
        for (int width : List.of(390, 1400)) {
            browser.resize(width, 900);
            browser.open(relay);
            for (String scheme : List.of("dark", "light")) {
                browser.prefer(scheme);
                browser.screenshot(lab.logFile("chromium").resolveSibling(width + "-" + scheme + ".png"));
                assertThat(looks.faintTexts()).as(scheme).isEmpty();
            }
            assertThat(looks.misfits()).as("at %d px", width).isEmpty();
        }
        assertThat(browser.texts("#events time")).isNotEmpty().allMatch(time -> time.endsWith(" GMT+5:30"));
        assertThat(looks.timesWithoutAZone()).isEmpty();
    }

    @Test
    @Order(6)
    void theManualAndTheAlertsNameWhatIsThere() throws IOException {
        String manual = Files.readString(Folders.project().resolve("docs/monitoring.md"));
        String rules = Files.readString(Folders.project().resolve("conf/alerts.yml"));
        String metric = "binlog_relay_\\w+";

        // A relay without an archive or a configured certificate has none of their metrics.
        String always = "binlog_relay_(?!archive_|certificate_)\\w+";
        // The lag is left out while it is unknown.
        lab.awaitPassing(
                "the manual's metrics",
                () -> assertThat(matches(relay.http("/metrics").body(), metric))
                        .hasSameElementsAs(matches(manual, always)));
        String scrape = relay.http("/metrics").body();
        assertThat(matches(manual, metric)).containsAll(matches(rules, metric));
        assertThat(matches(scrape, "(?m)^[a-z]\\w+"))
                .allMatch(name -> name.matches("(binlog_relay|process|jvm_memory|jvm_gc)_.*"));
        assertThat(matches(manual, "(?m)(?<=^\\| `)/[^`]*"))
                .isEqualTo(matches(relay.http("/missing").body(), "/\\S*"));
        JsonObject status = status();
        status.add("counters", new JsonObject());
        assertThat(matches(manual.substring(manual.indexOf("## /status.json")), "(?<=`)\\w+(?=`)"))
                .containsAll(matches(status.toString(), "(?<=\")\\w+(?=\":)"));
    }

    @Test
    @Order(7)
    void anAdminForgetsTheReplica() {
        relay.exec("FORGET CONSUMER " + replica.serverId());

        assertThat(metrics()).containsEntry("gone_consumers", 0.0);
        browser.awaitText("#consumers-state", "1 blocked");
        assertThat(browser.texts("#notices p")).isEmpty();
        relay.awaitLog("ran FORGET CONSUMER");
    }

    @Test
    @Order(8)
    void textFromClientsStaysText() throws IOException {
        try (DumpClient hostile = DumpClient.connect(relay.port(), Login.REPLICA, Map.of("program_name", MARKUP))) {
            hostile.register(13, HOSTILE, 3306)
                    .dump(Dump.from(source.position()).blocking().withServerId(13));
            assertThatThrownBy(() -> DumpClient.connect(relay.port(), new Login("<b>x</b>", "wrong"), Map.of()))
                    .isInstanceOf(ServerException.class);
            lab.await("it to be level", () -> consumers("state").equals(List.of("blocked", "caught_up", "caught_up")));

            assertThat(consumers("name")).contains(HOSTILE);
            String scrape = relay.http("/metrics").body();
            assertThat(scrape).contains("</script>\\\"}\\\\??[2J?é\"");
            Path file = Files.writeString(lab.folder("scrape").resolve("metrics"), scrape);
            Program.run(Promtool.command("check", "metrics").redirectInput(file.toFile()))
                    .orFail();

            browser.open(relay);
            assertThat(browser.texts(NAMES)).contains(HOSTILE_SHOWN);
            assertThat(browser.texts("#rows p")).anyMatch(text -> text.endsWith(" · " + MARKUP));
            assertThat(browser.texts("#events li")).anyMatch(text -> text.contains("<b>x</b>"));
            assertThat(browser.texts("img, #events span *")).isEmpty();
            assertThat(browser.evaluate("'ran' in window").getAsBoolean()).isFalse();
            assertThat(browser.complaints()).isEmpty();
        }
        browser.awaitText("#notices", "gone: " + HOSTILE_SHOWN);
        assertThat(browser.texts("img")).isEmpty();
        assertThat(relay.cliWithConfig("status").out()).contains("GONE").doesNotContain("\u001b");
        relay.exec("FORGET GONE CONSUMERS");
    }

    @Test
    @Order(9)
    void showsNoPasswordAndLoadsNothingFromElsewhere() {
        for (String path : List.of("/", "/status.json", "/metrics")) {
            assertThat(relay.http(path).body())
                    .doesNotContain(Login.SYNCER.password(), Login.REPLICA.password(), Login.ADMIN.password());
        }
        String page = "http://127.0.0.1:" + relay.httpPort() + "/";
        browser.open(relay);
        assertThat(browser.requests())
                .filteredOn(url -> !url.startsWith("data:"))
                .containsOnly(page, page + "status.json");
    }

    @Test
    @Order(10)
    void greenMeansFresh() {
        browser.click("#pause");
        assertThat(browser.texts("#outdated").get(0)).containsPattern("paused. This is how it stood at 20.* GMT");
        assertThat(browser.texts("main.stale")).hasSize(1);
        relay.signal("STOP");
        browser.click("#pause");
        assertThat(browser.texts("#live")).containsExactly("loading");
        relay.signal("CONT");
        browser.awaitText("#live", "live");

        // From here on a request never times out, so only the age of the figures can end "live".
        browser.evaluate("AbortSignal.timeout = () => undefined; refresh()");
        relay.signal("STOP");
        browser.awaitText("#live", "no answer");
        relay.signal("CONT");
        browser.awaitText("#live", "live");
        // A relay that has just woken may answer before it has read the heartbeats, and so call the source silent.
        browser.awaitText("#source-state.good", "streaming");

        link.stall();
        browser.awaitText("#source-state.warn", "silent");
        assertThat(browser.texts("#notices").get(0)).contains("not even a heartbeat");
        link.refuse();
        link.cut();
        browser.awaitText("#notices", "Not streaming from the source");
        // It has been silent for three heartbeats, and changes its state several times a second.
        assertThat(browser.texts("#source-detail").get(0)).matches("nothing received for (?![012]s).*");
        link.resume();
        browser.awaitText("#source-state.good", "streaming");
    }

    @Test
    @Order(11)
    void aThousandConsumersCanBePagedSearchedAndSorted() {
        Position end = source.position();
        for (int i = 1; i <= CROWD - 2; i++) {
            follow("crowd-" + i, 1000 + i, end);
        }
        browser.open(relay);
        browser.awaitText("#states", "caught up 999");

        assertThat(browser.texts(NAMES)).hasSize(10).startsWith("stuck", "level");
        browser.click("#next");
        assertThat(browser.texts("#shown")).containsExactly("11–20 of 1,000");
        browser.click("[data-sort=name] button");
        assertThat(browser.texts(NAMES)).startsWith("crowd-1", "crowd-2", "crowd-3");
        browser.click("#states .warn");
        assertThat(browser.texts(NAMES)).containsExactly("stuck");
        browser.click("#states button");
        browser.type("#search", "CROWD-777");
        assertThat(browser.texts(NAMES)).containsExactly("crowd-777");
        assertThat(browser.texts("#range .pin")).containsExactly("crowd-777");

        browser.resize(390, 800);
        browser.awaitWidthAtMost(390);
        browser.resize(1400, 900);
        assertThat(browser.complaints()).isEmpty();
        assertThat(metrics().keySet())
                .filteredOn(name -> name.startsWith("consumer_lag_bytes"))
                .hasSize(200);
    }

    @Test
    @Order(12)
    void staysReadyWithTheSourceDownEvenAcrossARestart() {
        browser.open(relay);
        link.refuse();
        source.kill();
        browser.awaitText("#notices", "Not streaming from the source");
        assertThat(browser.texts("#lag-in")).containsExactly("lag unknown");
        assertThat(relay.http("/readyz").statusCode()).isEqualTo(200);

        relay.stop();
        browser.awaitText("#live", "no answer");
        assertThat(browser.texts("main.stale")).hasSize(1);

        relay.start();
        browser.awaitText("#live", "live");
        assertThat(relay.http("/readyz").statusCode()).isEqualTo(200);
        assertThat(metrics())
                .containsEntry("syncer_state{state=\"streaming\"}", 0.0)
                .doesNotContainKeys("syncer_lag_bytes", "syncer_lag_seconds")
                .as("those that the restart cut off, and none that was forgotten")
                .containsEntry("gone_consumers", (double) CROWD);
        assertThat(relay.cliWithConfig("status").exitCode()).isEqualTo(1);
    }

    /** Returns its port. */
    private int startHaproxy() throws IOException {
        int port = Ports.claim();
        Path config = Files.writeString(
                lab.folder("haproxy").resolve("haproxy.cfg"), """
                listen relays
                    bind 127.0.0.1:%d
                    mode tcp
                    log stdout format raw daemon
                    option httpchk GET /readyz
                    timeout connect 1m
                    timeout client 1m
                    timeout server 1m
                    timeout check 1m
                    server relay %s check port %d inter 250ms
                """.formatted(port, relay.address(), relay.httpPort()));
        Path haproxy = Program.find("haproxy").orElse(Path.of("/usr/sbin/haproxy"));
        lab.spawn("haproxy", List.of(haproxy.toString(), "-db", "-n", "16", "-f", config.toString()));
        return port;
    }

    private void awaitHaproxy(String text) {
        lab.await(
                "HAProxy to log " + text,
                () -> contentOf(lab.logFile("haproxy").toFile(), UTF_8).contains(text));
    }

    /** A consumer that never reads. */
    private void follow(String name, long serverId, Position start) {
        lab.own(DumpClient.connect(relay.port()))
                .register(serverId, name, 3306)
                .dump(Dump.from(start).blocking().withServerId(serverId));
    }

    private JsonObject status() {
        return JsonParser.parseString(relay.http("/status.json").body()).getAsJsonObject();
    }

    private List<String> consumers(String key) {
        return status().getAsJsonArray("consumers").asList().stream()
                .map(consumer -> consumer.getAsJsonObject().get(key))
                .map(JsonElement::getAsString)
                .toList();
    }

    /** By name and labels, without the prefix. */
    private Map<String, Double> metrics() {
        return Pattern.compile("(?m)^binlog_relay_(.*) (\\S+)$")
                .matcher(relay.http("/metrics").body())
                .results()
                .collect(Collectors.toMap(line -> line.group(1), line -> Double.valueOf(line.group(2))));
    }

    static Set<String> matches(String text, String pattern) {
        return Pattern.compile(pattern)
                .matcher(text)
                .results()
                .map(MatchResult::group)
                .collect(Collectors.toCollection(TreeSet::new));
    }
}
