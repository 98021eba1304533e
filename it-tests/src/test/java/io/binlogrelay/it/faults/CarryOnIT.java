package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Rare things that a healthy server does. A replica that follows it directly carries on, so the relay has to. */
class CarryOnIT {
    @AutoClose
    private final Lab lab = new Lab();

    /**
     * MySQL 5.7's recovery cuts off a torn transaction only if that began with BEGIN. It counts the GTID of any other as
     * executed, and a replica rolls back what it got and goes on without that GTID.
     */
    @Test
    void aCrashLeavesHalfAnXaTransactionInItsFile() throws IOException {
        Mysql source = lab.source(MysqlVersion.V5_7);
        Replica direct = lab.replica(MysqlVersion.V5_7);
        Replica byGtid = lab.replica(MysqlVersion.V5_7);
        Replica byPosition = lab.replica(MysqlVersion.V5_7);
        source.exec("CREATE DATABASE d", "CREATE TABLE d.t (n INT)");
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").start();
        byGtid.followByGtid(relay.port()).awaitEqual(source);
        byPosition.followByPosition(relay.port(), Position.FIRST);
        relay.exec("STOP REPLICA");
        List<Event> torn = commit(source, "XA START 'a'", "INSERT INTO d.t VALUES (1)", "XA END 'a'", "XA PREPARE 'a'")
                .events();
        source.kill();
        Tamper.truncate(
                source.binlog(Position.FIRST.file()), torn.get(torn.size() - 2).logPos() - 1);
        source.start();
        source.exec("INSERT INTO d.t VALUES (2)");

        direct.followByGtid(source.port());
        relay.exec("START REPLICA");

        String applied = source.uuid() + ":1-2:4";
        for (Replica replica : List.of(direct, byGtid, byPosition)) {
            lab.await(replica.name() + " to go on", () -> replica.gtidExecuted().equals(applied));
            assertThat(replica.tables()).isEqualTo(source.tables());
        }
        relay.awaitLog("ends inside transaction " + source.uuid() + ":3");

        source.rotate();
        relay.restart().awaitCaughtUp(source);
        source.exec("INSERT INTO d.t VALUES (3)");
        lab.await("a new dump by GTID", () -> byGtid.gtidExecuted().equals(applied + "-5"));
        assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
        relay.cli("verify", relay.dataDir().toString()).orFail();
    }

    /** One source goes through all of it, because servers are slow to start. */
    @Test
    @Tag("soak")
    void theSourceReplacesItsBinlogAndKeepsItsGtids() throws IOException {
        Mysql source = lab.source();
        Replica direct = lab.replica();
        Replica relayed = lab.replica();
        // In this locale Java cannot open a path that is not ASCII.
        Relay relay = lab.relay(source)
                .env("LC_ALL", "C")
                .set("source.max_backoff", "20ms")
                .start();
        Relay child = lab.relay(relay).set("source.max_backoff", "20ms").start();
        direct.followByGtid(source.port());
        relayed.followByGtid(child.port());
        Runnable bothCarryOn = () -> {
            RowWriter.write(source, 1);
            source.rotate();
            RowWriter.write(source, 1);
            direct.awaitEqual(source);
            relayed.awaitEqual(source);
        };
        bothCarryOn.run();

        // The source then has a lower number than the relay's newest file, another file of that name, and a higher one.
        for (String reset : List.of("", " TO 2", " TO 999999")) {
            direct.stopReplica();
            relay.exec("STOP REPLICA");
            String executed = source.gtidExecuted();
            source.exec("RESET BINARY LOGS AND GTIDS" + reset, "SET GLOBAL gtid_purged = '" + executed + "'");
            direct.startReplica();
            relay.exec("START REPLICA");
            bothCarryOn.run();
        }

        // Another base name comes with another index file, so the source forgets its old files.
        source.restart("--log-bin=журнал\\");
        bothCarryOn.run();

        relay.restart().awaitCaughtUp(source);
        bothCarryOn.run();
        assertThat(relay.position().file()).endsWith("журнал\\.000003");
        assertThat(relay.log()).doesNotContain("ERROR");
        relay.cli("verify", relay.dataDir().toString()).orFail();
    }

    /** With gtid_mode=ON, MySQL refuses to send what it logged before. */
    @Test
    void aSourceStillHasFilesFromBeforeGtids() {
        Mysql first = lab.source(Mysql.GTID_OFF);
        Replica second = lab.replica(Mysql.GTID_OFF);
        Replica direct = lab.replica();
        Replica relayed = lab.replica();
        for (Mysql server : List.of(first, second)) {
            server.rotate();
            server.exec("CREATE DATABASE old", "DROP DATABASE old", "SET GLOBAL enforce_gtid_consistency = ON");
            server.setGtidMode("OFF_PERMISSIVE", "ON_PERMISSIVE", "ON");
        }
        RowWriter.write(first, 2);

        Relay relay = lab.relay(first).start();

        direct.followByGtid(first.port()).awaitEqual(first);
        relayed.followByGtid(relay.port()).awaitEqual(first);
        assertThat(relay.binlogNames()).containsExactly(first.position().file());
        relay.awaitLog("The source does not send binlog.000002");

        // A GTID that is not committed yet may lie in an earlier file, so at a failover the relay looks back.

        second.followByGtid(first.port()).awaitEqual(first);
        second.stopReplica();

        lab.own(second.connect()).exec("SET gtid_next = '11111111-1111-1111-1111-111111111111:1'");
        RowWriter.write(second, 2);
        direct.followByGtid(second.port());
        relay.repoint(second.port());

        direct.awaitEqual(second);
        relayed.awaitEqual(second);

        // A generation that an admin begins leaves those files out too.
        relay.exec("STOP REPLICA");
        relay.repoint(first.port());
        relay.exec("START REPLICA NEW GENERATION");
        RowWriter.write(first, 1);
        relay.awaitCaughtUp(first);
    }

    /** It looks like a binlog that was begun anew behind the stored GTIDs, but only once. */
    @Test
    void aByteChangesOnTheLinkDuringTheProof() {
        Mysql source = lab.source(MysqlVersion.V5_7);
        FaultProxy link = lab.proxy(source);
        Relay relay = lab.relay(link.port()).start();
        RowWriter.write(source, 1);
        source.rotate();
        relay.awaitCaughtUp(source);
        relay.exec("STOP REPLICA");
        source.purgeAllButNewest();

        Trigger flip = link.flip(event -> event.is(EventType.PREVIOUS_GTIDS));
        relay.exec("START REPLICA");
        flip.await();

        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);
        assertThat(relay.position()).isEqualTo(source.position());
    }

    @Test
    void theSourceRefusesToRegisterALongHostName() throws IOException {
        Mysql source = lab.source(MysqlVersion.V5_7);
        String name = "r".repeat(60) + ".test";
        Path hosts = Files.writeString(lab.folder("dns").resolve("hosts"), "127.0.0.1 " + name + "\n");
        Relay relay = lab.relay(source).jvmFlags("-Djdk.net.hosts.file=" + hosts);

        relay.set("listen.address", name + ":" + relay.port()).start().awaitCaughtUp(source);

        assertThat(source.sql().rows("SHOW SLAVE HOSTS")).isEmpty();
    }

    /** As when it has run out of file descriptors. */
    @Test
    void theSourceCannotOpenItsFileForAWhile() throws IOException {
        Mysql source = lab.source(MysqlVersion.V5_7);
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").start();
        relay.exec("STOP REPLICA");
        Path file = source.binlog(Position.FIRST.file());
        Path away = Files.move(file, file.resolveSibling("away"));
        long before = Observe.counter(relay, "try_syncs");

        relay.exec("START REPLICA");
        Observe.awaitCounter(relay, "try_syncs", before + 4);
        Files.move(away, file);

        RowWriter.write(source, 1);
        Observe.assertMirrors(relay, source);
    }
}
