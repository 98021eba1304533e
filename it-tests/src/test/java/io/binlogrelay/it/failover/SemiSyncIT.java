package io.binlogrelay.it.failover;

import static io.binlogrelay.it.failover.Cluster.eager;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The relay as the only server that acknowledges. {@code DiskFaultIT} shows that it does so only after the fsync. */
class SemiSyncIT {
    private static final int WRITERS = 16;
    private static final String NOTICE = "semi_sync is set, but no commit waits for the relay";

    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @CsvSource({"V5_7, master", "V8_4, source", "V9_6, source"})
    @Tag("soak")
    void saysWhenTheSourceDoesNotWaitAndAcknowledgesOnceItDoes(MysqlVersion version, String role) {
        String plugin = "rpl_semi_sync_" + role;
        Mysql source = lab.source(version);
        Relay relay = eager(lab.relay(source)).set("source.semi_sync", true).start();
        relay.awaitSyncer("streaming", NOTICE, "no semi-sync plugin");
        relay.exec("STOP REPLICA", "START REPLICA");
        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);
        relay.awaitLog(NOTICE);
        assertThat(relay.log()).containsOnlyOnce(NOTICE);
        assertThat(showsSemiSync(relay)).isFalse();

        source.exec("INSTALL PLUGIN %s SONAME 'semisync_%s.so'".formatted(plugin, role));
        relay.awaitSyncer("streaming", NOTICE, plugin + "_enabled is OFF");
        lab.await("a semi-sync dump", () -> source.globalStatus(plugin + "_clients") == 1);
        assertThat(showsSemiSync(relay)).isFalse();

        source.exec(
                "SET GLOBAL " + plugin + "_timeout = " + Lab.PATIENCE.toMillis(),
                "SET GLOBAL " + plugin + "_enabled = ON");
        lab.await("the status to show semi-sync", () -> showsSemiSync(relay));
        lab.await("the notice to go", () -> !relay.status().get("Syncer_Reason").contains(NOTICE));
        RowWriter.write(source, 5);
        source.rotate();
        RowWriter.write(source, 5);
        assertThat(source.globalStatus(plugin + "_yes_tx")).isEqualTo(10);
        assertThat(source.globalStatus(plugin + "_no_tx")).isZero();
    }

    @Test
    void oneFsyncCoversManyCommitsAndALostAcknowledgementIsSentAgain() {
        Mysql source = lab.source(Mysql.semiSync());
        FaultProxy link = lab.proxy(source);
        Relay relay =
                eager(lab.relay(link.port())).set("source.semi_sync", true).start();
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        try (RowWriter load = RowWriter.start(source, WRITERS, Duration.ZERO)) {
            load.awaitCommits(500);
        }
        assertThat(fsyncsForCommitsThatArriveTogether(source, link, relay)).isLessThan(WRITERS / 2);

        // The relay stores the transaction, and its answer goes nowhere.
        Trigger swallowed = link.blackHole(At.after(event -> event.is(EventType.XID)));
        try (RowWriter one = RowWriter.start(source, 1, Duration.ofMillis(20))) {
            Position end = swallowed.await().end();
            lab.await("the relay to store it", () -> relay.position().equals(end));
            assertThat(one.acknowledged()).isEmpty();
            link.cut();
            one.awaitCommits(1);
        }
        assertThat(source.globalStatus("Rpl_semi_sync_source_no_tx")).isZero();
    }

    /** SHOW BINARY LOGS hangs for as long as the rotation does. */
    @Test
    void returnsToASourceWhoseRotationWaitsForItsAcknowledgement() {
        Mysql source = lab.source(Mysql.semiSync());
        RowWriter.write(source, 1);
        Relay relay = eager(lab.relay(source)).set("source.semi_sync", true).start();
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        relay.exec("STOP REPLICA");

        try (RowWriter one = RowWriter.start(source, 1, Duration.ofMillis(20));
                Sql admin = Sql.connect(source.port(), Login.ADMIN)) {
            lab.await("a commit to wait", () -> source.globalStatus("Rpl_semi_sync_source_wait_sessions") == 1);
            CompletableFuture<Void> rotation = CompletableFuture.runAsync(() -> admin.exec("FLUSH BINARY LOGS"));
            lab.await(
                    "the rotation to wait",
                    () -> !source.sql()
                            .rows("SELECT id FROM information_schema.processlist WHERE info = 'FLUSH BINARY LOGS'")
                            .isEmpty());

            relay.exec("START REPLICA");

            one.awaitCommits(2);
            lab.await("the rotation to end", rotation::isDone);
        }
        assertThat(source.globalStatus("Rpl_semi_sync_source_no_tx")).isZero();
        relay.awaitCaughtUp(source);
    }

    @Test
    void replicasWithThePluginOnReplicateAsynchronously() {
        Mysql source =
                lab.source(MysqlVersion.V5_7, "--plugin-load-add=semisync_master.so", "--rpl-semi-sync-master-enabled");
        Map<String, Replica> replicas = Map.of(
                "slave",
                        lab.replica(
                                MysqlVersion.V5_7,
                                "--plugin-load-add=semisync_slave.so",
                                "--rpl-semi-sync-slave-enabled"),
                "replica", lab.replica("--plugin-load-add=semisync_replica.so", "--rpl-semi-sync-replica-enabled"));
        Relay relay = lab.relay(source).set("source.semi_sync", true).start();
        RowWriter.write(source, 5);
        replicas.forEach((role, replica) -> {
            replica.followByGtid(relay.port()).awaitEqual(source);
            assertThat(replica.status().errors()).isEmpty();
            assertThat(replica.sql().row("SHOW STATUS LIKE 'Rpl_semi_sync_" + role + "_status'"))
                    .containsEntry("Value", "OFF");
        });
    }

    /** The relay is frozen until its socket holds a commit of each writer, so the count does not depend on any rate. */
    private long fsyncsForCommitsThatArriveTogether(Mysql source, FaultProxy link, Relay relay) {
        long before = relay.globalStatus("Relay_fsyncs");
        AtomicInteger commits = new AtomicInteger();
        Trigger delivered =
                link.stall(At.after(event -> event.is(EventType.XID) && commits.incrementAndGet() == WRITERS));
        relay.signal("STOP");
        ExecutorService writers = Executors.newCachedThreadPool();
        for (int i = 0; i < WRITERS; i++) {
            writers.execute(() -> {
                try (Sql sql = source.connect()) {
                    sql.exec("INSERT INTO " + RowWriter.TABLE + " VALUES (0, 0, 'together')");
                }
            });
        }
        writers.shutdown();
        delivered.await();
        link.resume();
        relay.signal("CONT");
        lab.await("the commits to be acknowledged", writers::isTerminated);
        return relay.globalStatus("Relay_fsyncs") - before;
    }

    private static boolean showsSemiSync(Relay relay) {
        return relay.http("/metrics").body().contains("\nbinlog_relay_syncer_semi_sync 1");
    }
}
