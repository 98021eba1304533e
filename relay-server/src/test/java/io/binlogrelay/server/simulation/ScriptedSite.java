package io.binlogrelay.server.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.bucket.FakeBucket.Request;
import io.binlogrelay.server.archive.bucket.FakeBucket.Verb;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.status.ArchiveStatus;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** An {@link ArchiveSite} on which only what a test asks for happens, with the default interval. All its checks apply. */
final class ScriptedSite implements AutoCloseable {
    static final Duration INTERVAL = Duration.ofSeconds(5);
    static final Duration UPKEEP = INTERVAL.multipliedBy(120);

    /** Every closed file leaves the disk as soon as it may. */
    static final RelayConfig.Retention KEEP_NONE = new RelayConfig.Retention(1L, null, null, Duration.ofSeconds(10));

    final ArchiveSite site;
    final FakeBucket objects;
    final ModelMysql source;

    private final List<String> expectedErrors = new ArrayList<>();
    private final LogCapture capture;

    ScriptedSite() {
        this(true, false, Scenario.Renumbering.NEVER);
    }

    ScriptedSite(boolean gtids, boolean failovers, Scenario.Renumbering renumbering) {
        Scheduler scheduler = new Scheduler(1);
        site = new ArchiveSite(
                scheduler,
                new Scenario(
                        gtids,
                        true,
                        failovers,
                        true,
                        false,
                        false,
                        false,
                        true,
                        renumbering,
                        false,
                        Scenario.KEEP_ALL,
                        false,
                        false,
                        false,
                        false,
                        1,
                        false,
                        RelayConfig.MidTransaction.AUTO,
                        Integer.MAX_VALUE),
                new ArchiveSite.Settings(INTERVAL, ArchiveConfig.Compression.ZSTD, false, 0));
        objects = site.bucket.objects;
        source = site.cluster.servers.get(0);
        source.heal();
        capture = new LogCapture(
                scheduler,
                site.relays,
                (relay, error) -> expectedErrors.stream().anyMatch(error::contains));
    }

    void expectError(String words) {
        expectedErrors.add(words);
    }

    /** It has all that the source has, and so has the bucket. */
    RelayMachine writer(RelayConfig.Retention limits, @Nullable Duration maxAge) {
        RelayMachine relay = site.addRelay(ArchiveSide.Role.WRITES, limits, maxAge);
        relay.heal();
        awaitLevel(relay);
        return relay;
    }

    RelayMachine follower() {
        RelayMachine relay = site.addRelay(ArchiveSide.Role.FOLLOWS, Scenario.KEEP_ALL, null);
        awaitLevel(relay);
        return relay;
    }

    /** One transaction. Each is a second younger than the one before. */
    void commit() {
        List<ModelTransaction> history = site.cluster.history;
        Gtid gtid = site.scenario.gtids() ? source.log.nextGtid("") : null;
        history.add(new ModelTransaction(
                gtid,
                List.of(
                        Draft.gtid(gtid, (Draft.TIME + history.size()) * 1_000_000),
                        Draft.query("DROP TABLE t" + history.size()))));
        site.cluster.catchUp();
    }

    /** Each has one transaction. */
    void closeFiles(int count) {
        for (int i = 0; i < count; i++) {
            commit();
            source.log.rotate();
        }
    }

    void awaitLevel(RelayMachine relay) {
        site.await(() -> site.lag(relay));
    }

    void awaitOnlyActiveFileOnDisk(RelayMachine relay) {
        awaitLevel(relay);
        site.await(() -> relay.view.localSegments().size() == 1 ? null : relay + " has " + relay.view.localSegments());
    }

    /** The relay reads each of its files right, and brings a new client from the first transaction to the last. */
    void assertServesAll(RelayMachine relay) {
        awaitLevel(relay);
        assertThat(site.unreadable(relay)).isNull();
        assertThat(relay.view.damaged()).isEmpty();
        ModelClient client = site.addClient(
                site.scenario.gtids() ? ModelClient.Kind.REPLICA_BY_GTID : ModelClient.Kind.REPLICA_BY_POSITION,
                List.of(relay));
        client.calmDown();
        site.await(() -> site.lack(client));
    }

    /** The time passes at once, and the relays then have a minute for what has become due. */
    void skip(Duration time) {
        site.leap(time);
        site.pass(Duration.ofMinutes(1));
    }

    void restart(RelayMachine relay, Runnable meanwhile) {
        relay.restartAfter(meanwhile);
        site.await(() -> relay.process == null ? relay + " is down" : null);
    }

    ArchiveStatus awaitState(RelayMachine relay, ArchiveStatus.State state) {
        site.await(() ->
                relay.process != null && relay.process.core.archiveStatus().state() == state
                        ? null
                        : relay + " is not " + state + ": " + site.lag(relay));
        return relay.process.core.archiveStatus();
    }

    List<String> keys(String prefix) {
        return objects.keys().stream().filter(key -> key.startsWith(prefix)).toList();
    }

    List<String> requested(Verb verb) {
        return objects.requests(verb).stream().map(Request::key).toList();
    }

    @Override
    public void close() {
        capture.close();
        site.pass(Duration.ZERO);
    }
}
