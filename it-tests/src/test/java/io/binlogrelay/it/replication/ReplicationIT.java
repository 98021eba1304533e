package io.binlogrelay.it.replication;

import static io.binlogrelay.it.fixture.MysqlVersion.V5_7;
import static io.binlogrelay.it.fixture.MysqlVersion.V8_0;
import static io.binlogrelay.it.fixture.MysqlVersion.V8_4;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.recovery.RowCounts;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RandomTables;
import io.binlogrelay.it.workload.RichWorkload;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Real source, relay, real replicas, and every kind of transaction. */
class ReplicationIT {
    @AutoClose
    final Lab lab = new Lab();

    @ParameterizedTest
    @EnumSource(MysqlVersion.class)
    void replicasAndFilesEqualTheSource(MysqlVersion version) {
        Mysql source = lab.source(version);
        Replica byGtid = lab.replica(version);
        Replica byPosition = lab.replica(version);
        Relay relay = lab.relay(source).start();
        byGtid.followByGtid(relay.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);

        RichWorkload.run(source);

        assertReplicated(source, relay, byGtid, byPosition);
        assertThat(byGtid.gtidExecuted()).isEqualTo(source.gtidExecuted());
        assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
        assertThat(source.dumpThreads()).isEqualTo(1);
        assertEveryKindWasRelayed(version, Mirror.events(relay));
        assertMysqlbinlogReadsAndFetches(source, relay);

        try (RandomTables everyType = new RandomTables(source, version.ordinal())) {
            everyType.commit(30);
        }
        RowCounts.assertSame(source, relay);
    }

    @Test
    void positionReplicaEqualsASourceWithoutGtids() {
        Mysql source = lab.source(Mysql.GTID_OFF);
        Replica replica = lab.replica(Mysql.GTID_OFF);
        Relay relay = lab.relay(source).start();
        replica.followByPosition(relay.port(), Position.FIRST);

        RichWorkload.run(source);

        assertReplicated(source, relay, replica);
        assertThat(Mirror.events(relay))
                .anyMatch(event -> event.is(EventType.ANONYMOUS_GTID))
                .anyMatch(event -> event.sql().equals("ROLLBACK"))
                .anyMatch(event -> event.sql().startsWith("ROLLBACK TO"));
        assertThat(DumpClient.fetch(relay.port(), Dump.excluding("")).errorMessage())
                .isEqualTo(DumpClient.fetch(source.port(), Dump.excluding("")).errorMessage())
                .contains("1236", "GTID_MODE = OFF");
    }

    @Test
    void version80ReplicasFollowA57Source() {
        assertNewerReplicasFollow(V5_7, V8_0);
    }

    @Test
    void version84ReplicasFollowAn80Source() {
        assertNewerReplicasFollow(V8_0, V8_4);
    }

    private void assertNewerReplicasFollow(MysqlVersion older, MysqlVersion newer) {
        Mysql source = lab.source(older);
        Replica byGtid = lab.replica(newer);
        Replica byPosition = lab.replica(newer);
        Relay relay = lab.relay(source).start();
        byGtid.followByGtid(relay.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);

        RichWorkload.runWithout(source, RichWorkload.Part.LARGE_EVENT);

        assertReplicated(source, relay, byGtid, byPosition);
    }

    private void assertReplicated(Mysql source, Relay relay, Replica... replicas) {
        Position end = source.position();
        for (Replica replica : replicas) {
            replica.awaitEqual(source);
            lab.await(
                    replica.name() + " to stand at " + end,
                    () -> replica.status().applied().equals(end));
            assertThat(replica.status().errors()).isEmpty();
        }
        source.rotate();
        Mirror.assertClosedFilesEqual(source, relay);
    }

    private static void assertEveryKindWasRelayed(MysqlVersion version, List<Event> events) {
        List<EventType> types = events.stream().map(Event::type).distinct().toList();
        assertThat(types)
                .contains(
                        EventType.INTVAR,
                        EventType.RAND,
                        EventType.USER_VAR,
                        EventType.ROWS_QUERY,
                        EventType.WRITE_ROWS,
                        EventType.UPDATE_ROWS,
                        EventType.DELETE_ROWS,
                        EventType.XA_PREPARE,
                        EventType.ROTATE);
        assertThat(types.contains(EventType.TRANSACTION_PAYLOAD)).isEqualTo(version.atLeast(V8_0));
        assertThat(types.contains(EventType.TAGGED_GTID)).isEqualTo(version.atLeast(V8_4));
        assertThat(events.stream().anyMatch(event -> event.sql().endsWith("START TRANSACTION")))
                .isEqualTo(version.atLeast(V8_0));
        assertThat(events)
                .anyMatch(event -> event.length() > 40_000_000)
                .anyMatch(event -> event.type().isRows() && !event.checksummed())
                .anyMatch(event -> event.sql().startsWith("SAVEPOINT"))
                .anyMatch(event -> event.sql().equals("COMMIT"));
    }

    private void assertMysqlbinlogReadsAndFetches(Mysql source, Relay relay) {
        MysqlVersion version = source.version();
        List<String> closed = Mirror.closedFiles(source);
        List<String> read = version.command("mysqlbinlog", "--verify-binlog-checksum", "--base64-output=DECODE-ROWS");
        closed.forEach(name -> read.add(relay.binlog(name).toString()));
        assertThat(Program.run(read).orFail())
                .contains("CREATE TABLE plain", "XA COMMIT")
                .doesNotContain("not closed properly");

        Path fetched = lab.folder("fetched");
        version.client(
                        "mysqlbinlog",
                        relay.port(),
                        Login.REPLICA,
                        "--read-from-remote-server",
                        "--raw",
                        // 5.7.20 ends at TLS 1.1, which the relay refuses as MySQL 8 does; see ClientsIT.
                        version == V5_7 ? "--ssl-mode=DISABLED" : "--ssl-mode=PREFERRED",
                        "--to-last-log",
                        "--result-file=" + fetched + "/",
                        closed.get(0))
                .orFail();
        closed.forEach(name -> Mirror.assertSameBytes(source.binlog(name), fetched.resolve(name)));
    }
}
