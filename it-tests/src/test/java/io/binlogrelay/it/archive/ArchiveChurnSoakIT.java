package io.binlogrelay.it.archive;

import static io.binlogrelay.it.archive.Oracle.assertServedAlike;
import static io.binlogrelay.it.archive.Shipments.awaitOnlyOpenFileOnDisk;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.proxy.BucketRequest;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import java.util.concurrent.ThreadLocalRandom;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/**
 * Two relays ship a busy source with small files and a third follows the bucket, while relays are killed or lose their disks,
 * the source crashes and requests fail. {@code -Dit.rounds} sets the length, and {@code -Dit.seed} repeats the choices.
 */
@Tag("soak")
class ArchiveChurnSoakIT {
    private static final int ROUNDS = Integer.getInteger("it.rounds", 24);
    private static final long SEED = Long.getLong("it.seed", System.nanoTime());

    @AutoClose
    final Lab lab = new Lab();

    final Random random = new Random(SEED);
    final Mysql source = lab.source("--max-binlog-size=65536");
    final Replica replica = lab.replica();
    final ObjectStore bucket = lab.bucket();
    final BucketProxy link = lab.proxy(bucket);
    final Path key = StockRecovery.newKey(lab, "key");
    final List<Relay> relays = Stream.of(lab.relay(source), lab.relay(source), lab.relay())
            .map(relay -> relay.archive(bucket, link.port())
                    .set("archive.key_file", key)
                    .set("retention.max_size", "1B"))
            .toList();

    @Test
    void everyRelayEndsWithTheSourcesBytes() {
        System.out.println("-Dit.seed=" + SEED);
        relays.forEach(Relay::launch);
        relays.forEach(Relay::awaitReady);
        replica.followByPosition(relays.get(2).port(), Position.FIRST);
        try (RowWriter writer = RowWriter.start(source)) {
            for (int round = 0; round < ROUNDS; round++) {
                strike(relays.get(random.nextInt(relays.size())));
                writer.awaitCommits(50 + random.nextInt(200));
                link.heal();
            }
        }
        replica.awaitEqual(source);
        for (Relay relay : relays) {
            awaitOnlyOpenFileOnDisk(relay, source);
            assertServedAlike(relay, source, Dump.from(Position.FIRST));
            assertServedAlike(relay, source, Dump.excluding(""));
            assertThat(relay.log().lines()).noneMatch(line -> line.contains(" ERROR ") || line.contains("passed over"));
        }
    }

    private void strike(Relay relay) {
        Predicate<BucketRequest> some = request -> ThreadLocalRandom.current().nextInt(3) == 0;
        switch (random.nextInt(8)) {
            case 0 -> link.cut(some);
            case 1 -> link.slowDown(some);
            case 2 -> link.deny(some);
            case 3 -> link.blackHole(some);
            case 4 -> assertThat(relay.stop()).isZero();
            case 5 -> relay.kill();
            case 6 -> {
                relay.kill();
                Folders.delete(relay.dataDir());
            }
            default -> {
                source.kill();
                source.start();
            }
        }
        if (!relay.isRunning()) {
            relay.start();
        }
    }
}
