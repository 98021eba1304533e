package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Oracle.assertServesEachOnce;
import static io.binlogrelay.it.archive.Oracle.gtids;
import static io.binlogrelay.it.archive.Oracle.transactions;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static io.binlogrelay.it.archive.Shipments.awaitState;
import static io.binlogrelay.it.archive.Shipments.closeFile;
import static io.binlogrelay.it.archive.Shipments.filesOnDisk;
import static io.binlogrelay.it.archive.Shipments.keepingLittle;
import static io.binlogrelay.it.archive.Shipments.report;
import static io.binlogrelay.it.archive.Shipments.state;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.proxy.BucketRequest;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Two relays of one cluster share a prefix, and then a relay of another cluster is pointed at it. */
class SharedBucketIT {
    @AutoClose
    final Lab lab = new Lab();

    final Mysql a = lab.source();
    final Replica b = lab.replica();
    final Mysql stranger = lab.source();
    final ObjectStore bucket = lab.bucket();
    final BucketProxy secondLink = lab.proxy(bucket);
    final Relay first = keepingLittle(lab.relay(a)).archive(bucket);
    final Relay second = keepingLittle(lab.relay(a)).archive(bucket, secondLink.port());
    final Relay follower = lab.relay().archive(bucket);

    @Test
    void oneShipsAndNoFailoverKillOrResetLosesAByte() {
        onlyOneShips();
        bothServeAfterFailingOverAtDifferentPlaces();
        theStandbyLeavesNoGapWhenTheShipperDies();
        aResetOverwritesNothing();
        anotherClustersRelayHaltsOnlyItsArchiver();
    }

    private void onlyOneShips() {
        closeFile(a);
        awaitState(first.start(), "shipping");
        second.start();
        b.followByGtid(a.port());
        // On a busy machine the standby may step in for a while, as it should.
        lab.await("a file that the standby leaves alone", () -> {
            secondLink.forgetRequests();
            closeFile(a);
            awaitOnlyOpenFileOnDisk(second, a);
            return secondLink.count(BucketRequest::isChange) == 0;
        });
        awaitState(first, "shipping");
        awaitState(second, "standby");
    }

    private void bothServeAfterFailingOverAtDifferentPlaces() {
        RowWriter.write(a, 3);
        second.awaitCaughtUp(a);
        second.exec("STOP REPLICA");
        closeFile(a);
        RowWriter.write(a, 3);
        b.awaitEqual(a);
        b.stopReplica();
        b.rotate();
        first.awaitCaughtUp(a);
        a.kill();

        first.repoint(b.port());
        second.repoint(b.port());
        second.exec("START REPLICA");
        closeFile(b);
        RowWriter.write(b, 3);
        for (Relay relay : List.of(first, second)) {
            awaitOnlyOpenFileOnDisk(relay, b);
            assertServesEachOnce(relay, gtids(b, Dump.excluding("")));
        }
        assertThat(first.binlogNames()).isNotEqualTo(second.binlogNames());
    }

    private void theStandbyLeavesNoGapWhenTheShipperDies() {
        try (RowWriter writer = RowWriter.start(b)) {
            awaitState(second, "standby");
            writer.awaitCommits(20);
            b.rotate();
            first.kill();
            writer.awaitCommits(20);
            b.rotate();
            writer.awaitCommits(20);
        }
        awaitOnlyOpenFileOnDisk(second, b);
        assertThat(state(second)).isEqualTo("shipping");

        follower.set("archive.history", second.serverId()).start();
        assertServesEachOnce(follower, gtids(b, Dump.excluding("")));
    }

    private void aResetOverwritesNothing() {
        List<Transaction> old = transactions(second, Dump.from(Position.FIRST));
        Map<String, String> objects = binlogObjects();
        b.exec("RESET BINARY LOGS AND GTIDS");
        closeFile(b);
        closeFile(b);
        RowWriter.write(b, 3);
        second.awaitSyncer("halted");
        second.exec("START REPLICA NEW GENERATION");
        awaitOnlyOpenFileOnDisk(second, b);
        follower.awaitCaughtUp(b);

        assertThat(binlogObjects()).containsAllEntriesOf(objects);
        for (Relay relay : List.of(second, follower)) {
            DumpResult beforeReset = DumpClient.fetch(relay.port(), Dump.from(Position.FIRST));
            assertThat(beforeReset.transactions()).isEqualTo(old);
            assertThat(beforeReset.errorCode()).isEqualTo(1236);
            assertThat(transactions(relay, Dump.excluding(""))).isEqualTo(transactions(b, Dump.excluding("")));
        }
        second.kill();
        follower.kill();
    }

    private void anotherClustersRelayHaltsOnlyItsArchiver() {
        BucketProxy link = lab.proxy(bucket);
        closeFile(stranger);
        // With an empty store it would adopt the bucket's history.
        Relay relay =
                keepingLittle(lab.relay(stranger)).unset("retention.max_size").start();
        keepingLittle(relay).archive(bucket, link.port()).restart();
        awaitState(relay, "halted");
        assertThat(report(relay).get("reason").getAsString()).contains(stranger.uuid(), b.uuid());

        closeFile(stranger);
        relay.awaitCaughtUp(stranger);
        assertServedAlike(relay, stranger, Dump.excluding(""));
        assertThat(relay.stop()).isZero();
        assertThat(filesOnDisk(relay)).hasSameSizeAs(stranger.binlogNames());
        assertThat(link.requests()).noneMatch(BucketRequest::isChange);
    }

    private Map<String, String> binlogObjects() {
        return Stream.of("files/", "records/", "parts/")
                .flatMap(folder -> bucket.list(folder).stream())
                .collect(Collectors.toMap(key -> key, key -> HexFormat.of().formatHex(bucket.get(key))));
    }
}
