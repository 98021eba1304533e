package io.binlogrelay.it.failover;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.workload.RowWriter;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** GTIDs that the source executes without logging them while the relay streams. mysqld itself is the oracle. */
class UnloggedGtidsIT {
    private static final String ELSEWHERE = "11111111-2222-3333-4444-555555555555";

    @AutoClose
    final Lab lab = new Lab();

    @Test
    @Tag("soak")
    void aClientThatLacksWhatTheSourceAppliedWithoutLoggingIsRefused() {
        refusesWhatWasApplied(MysqlVersion.V8_4);
    }

    @Tag("soak")
    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V8_0", "V9_6"})
    void onEveryVersion(MysqlVersion version) {
        refusesWhatWasApplied(version);
    }

    @Test
    void aClientIsRefusedForWhatWasAddedToGtidPurgedButNotForWhatIsStillOnItsWay() {
        Mysql source = lab.source();
        FaultProxy link = lab.proxy(source);
        Relay relay = Cluster.eager(lab.relay(link.port())).start();
        Relay child = Cluster.eager(lab.relay(relay)).start();

        // The source has sent a file and purged it, and the relay reads gtid_purged before those bytes.
        Trigger held = link.stall(At.before(event -> event.is(EventType.QUERY)));
        RowWriter.write(source, 3);
        held.await();
        source.rotate();
        source.purgeAllButNewest();
        int before = link.queries().size();
        lab.await(
                "two readings",
                () -> link.queries().stream()
                                .skip(before)
                                .filter(sql -> sql.contains("gtid_purged"))
                                .count()
                        > 2);
        assertThat(relay.gtidExecuted()).isEmpty();
        link.resume();
        relay.awaitCaughtUp(source);
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEmpty();
        String had = source.gtidExecuted();

        source.exec("SET GLOBAL gtid_purged = '+" + ELSEWHERE + ":1-5'");

        assertRefusedLikeMysqld(source, relay, had);
        assertRefusedLikeMysqld(source, child, had);
        assertThat(link.dumps()).hasSize(1);
    }

    private void refusesWhatWasApplied(MysqlVersion version) {
        Mysql primary = lab.source(version);
        Replica source = lab.replica(
                version, version == MysqlVersion.V5_7 ? "--log-slave-updates=OFF" : "--log-replica-updates=OFF");
        source.exec("CREATE DATABASE own");
        // Only the short pace for such a source can explain a refusal.
        Relay relay = lab.relay(source).set("source.max_backoff", "1h").start();
        relay.awaitCaughtUp(source);
        String session = relay.status().get("Syncer_Session_Id");

        source.followByGtid(primary.port());
        for (int round = 0; round < 2; round++) {
            String had = source.gtidExecuted();
            RowWriter.write(primary, 3);
            assertThat(source.sql().value("SELECT WAIT_FOR_EXECUTED_GTID_SET('" + primary.gtidExecuted() + "')"))
                    .isEqualTo("0");
            assertRefusedLikeMysqld(source, relay, had);
            source.rotate();
        }

        String all = source.gtidExecuted();
        source.exec("CREATE DATABASE more");
        relay.awaitCaughtUp(source);
        assertThat(Cluster.gtids(relay.port(), Dump.excluding(all)))
                .hasSize(1)
                .isEqualTo(Cluster.gtids(source.port(), Dump.excluding(all)));
        assertThat(relay.status().get("Syncer_Session_Id")).isEqualTo(session);
    }

    private void assertRefusedLikeMysqld(Mysql source, Relay relay, String clientHas) {
        assertThat(DumpClient.fetch(source.port(), Dump.excluding(clientHas)).errorCode())
                .isEqualTo(1236);
        lab.await(
                relay.name() + " to have the GTIDs", () -> relay.gtidExecuted().equals(source.gtidExecuted()));
        DumpResult refused = DumpClient.fetch(relay.port(), Dump.excluding(clientHas));
        assertThat(refused.errorCode()).isEqualTo(1236);
        assertThat(refused.errorMessage()).contains("purged required binary logs");
    }
}
