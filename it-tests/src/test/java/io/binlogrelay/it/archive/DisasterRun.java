package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Oracle.assertServesEachOnce;
import static io.binlogrelay.it.archive.Oracle.gtids;
import static io.binlogrelay.it.archive.Oracle.transactions;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static io.binlogrelay.it.archive.Shipments.awaitShipped;
import static io.binlogrelay.it.archive.Shipments.awaitState;
import static io.binlogrelay.it.archive.Shipments.closeFile;
import static io.binlogrelay.it.archive.Shipments.keepingLittle;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RichWorkload;
import io.binlogrelay.it.workload.RowWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;

/**
 * One relay ships an encrypted archive through rotations, a crash and a failover, while a second follows the bucket. Then the
 * first loses its disk and its source. Without GTIDs there is no failover, and no replica by GTID.
 */
final class DisasterRun {
    private static final String SLOW_CIPHER = "Java's slower cipher";

    private final Lab lab;
    private final boolean hasGtids;
    private final Replica first;
    private final Replica byPosition;
    private final List<Replica> replicas;
    private final Replica last;
    private final BucketProxy link;
    private final Relay relay;
    private final Relay follower;

    DisasterRun(Lab lab, MysqlVersion version, boolean hasGtids) {
        this.lab = lab;
        this.hasGtids = hasGtids;
        String[] options = hasGtids ? new String[] {"--log-slave-updates"} : new String[] {Mysql.GTID_OFF};
        first = lab.replica(version, options);
        last = hasGtids ? lab.replica(version, options) : first;
        byPosition = lab.replica(version, options);
        replicas = hasGtids ? List.of(byPosition, lab.replica(version, options)) : List.of(byPosition);
        ObjectStore bucket = lab.bucket();
        link = lab.proxy(bucket);
        Path key = StockRecovery.newKey(lab, "key");
        relay = keepingLittle(lab.relay(first)).archive(bucket, link.port()).set("archive.key_file", key);
        // Its native cipher cannot be unpacked, so Java's reads what the other has written.
        follower = lab.relay()
                .jvmFlags("-Dorg.conscrypt.native.workdir=/proc")
                .archive(bucket)
                .archiveKey(ObjectStore.READER)
                .set("archive.key_file", key)
                .set("retention.max_size", "1B");
    }

    void run() {
        followThroughRotationsAndACrash();
        if (hasGtids) {
            followThroughAFailover();
        }
        rebuildFromTheBucketAlone();
        goOnFromTheSource();
    }

    private void followThroughRotationsAndACrash() {
        follower.launch();
        relay.start();
        follower.awaitReady();
        follow(follower);
        closeFile(first);
        RichWorkload.runWithout(first, RichWorkload.Part.LARGE_EVENT);
        closeFile(first);
        RowWriter.write(first, 3);
        awaitReplicas(first);

        RowWriter.write(first, 3);
        first.kill();
        first.start();
        closeFile(first);
        RowWriter.write(first, 3);
        awaitReplicas(first);
        assertServedAlike(follower, first, Dump.from(Position.FIRST));
        assertThat(follower.log()).contains(SLOW_CIPHER);
        assertThat(relay.log()).doesNotContain(SLOW_CIPHER);
    }

    private void followThroughAFailover() {
        last.followByGtid(first.port()).awaitEqual(first);
        last.stopReplica();
        last.exec(last.version().dialect("RESET REPLICA ALL"));
        first.kill();
        relay.repoint(last.port());
        closeFile(last);
        closeFile(last);
        RowWriter.write(last, 3);
        awaitReplicas(last);
        awaitOnlyOpenFileOnDisk(relay, last);
        assertServesEachOnce(relay, gtids(last, Dump.excluding("")));
        assertServesEachOnce(follower, gtids(last, Dump.excluding("")));
    }

    private void rebuildFromTheBucketAlone() {
        awaitShipped(relay, last);
        Map<String, String> tables = last.tables();
        List<Transaction> served = transactions(relay, Dump.from(Position.FIRST));
        List<Map<String, String>> files = relay.sql().rows("SHOW BINARY LOGS");
        relay.kill();
        Folders.delete(relay.dataDir());
        // These never reach the bucket.
        RowWriter.write(last, 2);
        last.kill();

        link.refuse();
        relay.source(last.port()).launch().awaitListening();
        awaitState(relay, "retrying");
        assertThatThrownBy(() -> DumpClient.connect(relay.port())).hasMessageContaining("ERROR 1040");
        replicas.forEach(Replica::reset);
        link.heal();
        follow(relay);
        relay.awaitReady();
        assertThat(relay.sql().rows("SHOW BINARY LOGS")).isEqualTo(files);
        assertThat(transactions(relay, Dump.from(Position.FIRST))).isEqualTo(served);
        for (Replica replica : replicas) {
            lab.await(
                    replica.name() + " to reach the archived end",
                    () -> replica.tables().equals(tables));
        }
    }

    private void goOnFromTheSource() {
        last.start();
        closeFile(last);
        RowWriter.write(last, 3);
        awaitReplicas(last);
        awaitOnlyOpenFileOnDisk(relay, last);
        follower.awaitCaughtUp(last);
        assertThat(transactions(follower, Dump.from(Position.FIRST)))
                .isEqualTo(transactions(relay, Dump.from(Position.FIRST)));
        assertThat(gtids(relay, Dump.from(Position.FIRST))).isEqualTo(gtids(last, Dump.from(Position.FIRST)));
    }

    private void follow(Relay server) {
        byPosition.followByPosition(server.port(), Position.FIRST);
        replicas.stream().skip(1).forEach(replica -> replica.followByGtid(server.port()));
    }

    private void awaitReplicas(Mysql source) {
        replicas.forEach(replica -> replica.awaitEqual(source));
    }
}
