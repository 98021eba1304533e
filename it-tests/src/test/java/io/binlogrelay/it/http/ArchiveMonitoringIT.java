package io.binlogrelay.it.http;

import static io.binlogrelay.it.http.MonitoringIT.matches;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Authority;
import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.MethodOrderer;
import org.junit.jupiter.api.Order;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;
import org.junit.jupiter.api.TestMethodOrder;

/** A relay with an archive, as an operator sees it. Each test leaves the stage for the next. */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
@TestMethodOrder(MethodOrderer.OrderAnnotation.class)
class ArchiveMonitoringIT {
    @AutoClose
    private final Lab lab = new Lab();

    private final Mysql source = lab.source();
    private final ObjectStore bucket = lab.bucket();
    private final BucketProxy bucketLink = lab.proxy(bucket);
    private final FaultProxy sourceLink = lab.proxy(source);
    private final Authority authority = new Authority(lab, "ca");
    private final Authority.Issued issued = authority.issue("relay", "IP:127.0.0.1");
    private final Relay relay = lab.relay(sourceLink.port())
            .archive(bucket, bucketLink.port())
            .set("name", "shard7")
            .set("listen.tls_cert", issued.certificate())
            .set("listen.tls_key", issued.key());
    private final Relay follower = lab.relay().archive(bucket);
    private final Prometheus prometheus = new Prometheus(lab, relay, follower);
    private final Browser browser = lab.own(new Browser(lab));

    ArchiveMonitoringIT() throws IOException {}

    @Test
    @Order(1)
    void showsWhatIsLocalAndWhatIsArchived() {
        RowWriter.write(source, 3);
        source.rotate();
        relay.start().awaitCaughtUp(source);
        awaitArchived();
        try (Sql admin = relay.connect()) {
            lab.await("the first file to leave the disk", () -> {
                admin.exec("PURGE BINARY LOGS TO '" + source.position().file() + "'");
                return metric("archive_files") == 1;
            });
            assertThat(admin.rows("SHOW BINARY LOGS")).hasSize(2);
            assertThat(admin.rows("SHOW STATUS LIKE 'Relay_archive_state'").get(0))
                    .containsEntry("Value", "shipping");
        }

        assertThat(metric("store_files")).isEqualTo(1);
        assertThat(metric("store_size_bytes"))
                .isEqualTo((double) source.position().offset());
        assertThat(metric("archive_size_bytes"))
                .isEqualTo((double) source.binlog("binlog.000001").toFile().length());
        assertThat(relay.cliWithConfig("status").orFail())
                .containsSubsequence("shipping", "from binlog.000001", "1 file", "only in the archive");
        browser.open(relay);
        assertThat(browser.texts("#archive-state")).containsExactly("shipping");
        assertThat(browser.texts("#range .archived")).hasSize(1);
        assertThat(browser.texts("#range .unshipped, #notices p")).isEmpty();
    }

    @Test
    @Order(2)
    void aRelayWithNoSourceShowsTheArchiveAsItsSource() {
        follower.start().awaitSyncer("streaming");

        assertThat(follower.cliWithConfig("status").orFail())
                .containsPattern("Source +s3://\\S+, streaming")
                .contains("following");
        browser.open(follower);
        assertThat(browser.texts("#source-state, #archive-state")).containsExactly("streaming", "following");
        assertThat(browser.texts("#legend .unshipped, #notices p")).isEmpty();
        // A real restore of so small an archive is over before the page has loaded.
        String restoring = """
        showSource({...latest, archive: {...latest.archive, state: 'restoring'},
                    syncer: {...latest.syncer, state: 'connecting', silence_seconds: null}});
        document.getElementById('source-detail').textContent""";
        assertThat(browser.evaluate(restoring).getAsString()).startsWith("restoring for ");
        assertThat(browser.complaints()).isEmpty();
        browser.open(relay);
    }

    @Test
    @Order(3)
    void everyQueryOfTheDashboardsHasAnAnswer() throws IOException {
        Dump tail = Dump.from(source.position()).blocking();
        try (DumpClient leaves = DumpClient.connect(relay.port()).dump(tail.withServerId(16))) {
            leaves.readUntil(event -> event.is(EventType.FORMAT_DESCRIPTION));
        }
        lab.own(DumpClient.connect(relay.port())).dump(tail.withServerId(17));
        // A rate needs two scrapes.
        lab.await(
                "Prometheus to have seen all that",
                () -> prometheus.query("rate(binlog_relay_queries_total[1m])").size() == 2
                        && prometheus
                                        .query(
                                                "binlog_relay_gone_consumers == 1 and on (instance) binlog_relay_consumer_lag_seconds{server_id='17'} == 0")
                                        .size()
                                == 1);

        String one = Files.readString(Folders.project().resolve("conf/grafana/relay.json"));
        Dashboard fleet =
                new Dashboard(Files.readString(Folders.project().resolve("conf/grafana/fleet.json")), prometheus);
        // If a scrape times out, Prometheus hides that relay's series until the next one.
        lab.awaitPassing("an answer to each query", () -> {
            assertThat(fleet.choose("job", "binlog-relay").blankQueries()).isEmpty();
            assertThat(ofShard7(one).blankQueries()).isEmpty();
            assertThat(ofShard7(one).series("Gone")).hasSize(1);
            assertThat(ofShard7(one.replace("store_size_bytes", "store_bytes")).blankQueries())
                    .as("with a misspelt metric")
                    .hasSize(1);
        });

        follower.stop();
        lab.await("it to be down", () -> prometheus.query("binlog_relay_build").size() == 1);
        assertThat(fleet.series("Relays"))
                .map(labels -> labels.get("name").getAsString())
                .containsExactlyInAnyOrder("shard7", "relay-" + follower.serverId());
    }

    @Test
    @Order(4)
    void reportsTheOldestArchivedTimeAndTheCertificateInForce() throws Exception {
        assertThat(metric("store_oldest_timestamp_seconds")).isEqualTo(metric("archive_oldest_timestamp_seconds"));
        String expiry = Pattern.quote("certificate_expiry_timestamp_seconds{key=\"listen.tls_cert\"}");
        double first = expiryOf(issued.certificate());

        // The same file and key, valid for one day.
        Program.run(
                        "openssl",
                        "req",
                        "-x509",
                        "-subj",
                        "/CN=relay",
                        "-days",
                        "1",
                        "-key",
                        issued.key().toString(),
                        "-out",
                        issued.certificate().toString())
                .orFail();
        assertThat(metric(expiry)).isEqualTo(first);
        Path bundle = Files.writeString(
                lab.folder("ca").resolve("bundle.pem"),
                Files.readString(issued.certificate()) + Files.readString(authority.certificate()));
        relay.set("listen.tls_ca", bundle).set("park_timeout", "1m").reloadAndWait();

        assertThat(metric(expiry)).isEqualTo(expiryOf(issued.certificate())).isLessThan(first);
        assertThat(metric(expiry.replace("tls_cert", "tls_ca"))).isEqualTo(expiryOf(authority.certificate()));
        browser.awaitText("#notices", "The certificate in listen.tls_cert expires on");
        browser.awaitText("#notices", "awaiting a restart: park_timeout");

        assertThat(relay.set("park_timeout", "soon").cliWithConfig("reload").exitCode())
                .isEqualTo(2);
        browser.awaitText("#notices", "was refused");
        relay.set("park_timeout", "1m").reloadAndWait();

        relay.sql().exec("CHANGE REPLICATION SOURCE TO SOURCE_USER = '" + Login.SYNCER.user() + "'");
        browser.awaitText("#notices", "outranks source.user");
        assertThat(browser.texts("#notices p")).noneMatch(notice -> notice.contains("was refused"));
        relay.sql().exec("RESET REPLICA ALL");
    }

    @Test
    @Order(5)
    void lagRisesWhileTheBucketDenies() {
        bucketLink.deny();
        source.exec("CREATE DATABASE unshipped");
        relay.awaitCaughtUp(source);

        lab.await("the lag to rise", () -> metric("archive_lag_seconds") >= 1);
        assertThat(metric("archive_lag_bytes"))
                .isEqualTo((double) (source.position().offset()
                        - archive().getAsJsonObject("end").get("position").getAsLong()));
        browser.awaitText("#notices", "The archive is trying again");
        // The bucket may have refused a request before the commit, so the notice can be on the page before the bytes
        // are.
        lab.await(
                "the unshipped bytes to show",
                () -> browser.texts("#range .unshipped").size() == 1);
    }

    @Test
    @Order(6)
    void minFreeDiskLeavesAGap() {
        source.rotate();
        relay.awaitCaughtUp(source);
        // Or the source would fill the gap at once.
        sourceLink.refuse();
        relay.set("retention.min_free_disk", "1000000 TiB").reloadAndWait();

        lab.await("the gap", () -> metric("archive_missing_files") == 1);
        assertThat(metric("store_damaged_files") + metric("archive_damaged_files"))
                .isZero();
        assertThat(relay.cliWithConfig("status").out()).containsPattern("Gap +binlog.000002: ");
        browser.awaitText("#notices", "neither on the disk nor in the archive: binlog.000002");
        assertThat(browser.texts("#range .gap")).hasSize(1);
        browser.resize(390, 800);
        browser.awaitWidthAtMost(390);
        browser.click("#file-list summary");
        browser.awaitText("#files .bad", "binlog.000002 · gap");
        assertThat(new Looks(browser).misfits()).isEmpty();
        assertThat(new Looks(browser).faintTexts()).isEmpty();
        assertThat(browser.complaints()).isEmpty();
    }

    @Test
    @Order(7)
    void theManualNamesWhatIsThere() throws IOException {
        String manual = Files.readString(Folders.project().resolve("docs/monitoring.md"));
        String metric = "binlog_relay_archive_\\w+";

        assertThat(matches(relay.http("/metrics").body(), metric)).isEqualTo(matches(manual, metric));
        assertThat(matches(manual.substring(manual.indexOf("| `archive` |")), "(?<=`)\\w+(?=`)"))
                .containsAll(matches(archive().toString(), "(?<=\")\\w+(?=\":)"));
    }

    private Dashboard ofShard7(String json) {
        return new Dashboard(json, prometheus)
                .choose("job", "binlog-relay")
                .choose("name", "shard7")
                .choose("instance", "127.0.0.1:" + relay.httpPort());
    }

    private static double expiryOf(Path file) throws IOException, CertificateException {
        try (InputStream in = Files.newInputStream(file)) {
            return (double)
                    ((X509Certificate) CertificateFactory.getInstance("X.509").generateCertificate(in))
                            .getNotAfter()
                            .toInstant()
                            .getEpochSecond();
        }
    }

    private void awaitArchived() {
        Position end = source.position();
        lab.await(
                "the archive to reach " + end,
                () -> archive().get("end") instanceof JsonObject archived
                        && end.equals(new Position(
                                archived.get("file").getAsString(),
                                archived.get("position").getAsLong())));
        assertThat(metric("archive_lag_bytes")).isZero();
    }

    private JsonObject archive() {
        return JsonParser.parseString(relay.http("/status.json").body())
                .getAsJsonObject()
                .getAsJsonObject("archive");
    }

    private double metric(String name) {
        return Double.parseDouble(matches(relay.http("/metrics").body(), "(?m)(?<=^binlog_relay_" + name + " )\\S+")
                .iterator()
                .next());
    }
}
