package io.binlogrelay.it.demo;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.workload.RowWriter;
import java.io.PrintStream;
import java.util.List;
import java.util.SortedMap;

/** Destroys a source and its relay, and rebuilds a replica from what the relay had put into a bucket. */
final class ArchiveDemo {
    private static final int CLOSED_FILES = 2;
    private static final int TRANSACTIONS_PER_FILE = 200;

    /** What the source had, noted before its end. */
    private record Contents(SortedMap<String, String> tables, String gtids) {
        static Contents of(Mysql server) {
            return new Contents(server.tables(), server.gtidExecuted());
        }
    }

    private final Lab lab;
    private final PrintStream out;
    private final MysqlVersion version = MysqlVersion.atHand();
    private final Mysql source;
    private final ObjectStore bucket;
    private final Relay relay;

    private ArchiveDemo(Lab lab, PrintStream out) {
        this.lab = lab;
        this.out = out;
        out.printf("Starting MySQL %s, SeaweedFS (which takes 15 seconds) and the relay ...%n", version);
        source = lab.source(version);
        bucket = lab.bucket();
        relay = started(lab.relay(source));
        out.printf(
                "%n  source %s --> relay %s --> %s at 127.0.0.1:%d%n%n",
                source.address(), relay.address(), bucket.url(), bucket.port());
    }

    /** Returns the new relay and the new replica, which run on. Fails unless that replica equals the source. */
    static Survivors run(Lab lab, PrintStream out) {
        ArchiveDemo demo = new ArchiveDemo(lab, out);
        Contents had = demo.write();
        demo.destroy();
        return demo.rebuild(had);
    }

    record Survivors(Relay relay, Replica replica) {}

    private Contents write() {
        out.printf(
                "Writing %d transactions into %d binlog files, the last of which stays open ...%n%n",
                (CLOSED_FILES + 1) * TRANSACTIONS_PER_FILE, CLOSED_FILES + 1);
        for (int i = 0; i < CLOSED_FILES; i++) {
            RowWriter.write(source, TRANSACTIONS_PER_FILE);
            source.rotate();
        }
        RowWriter.write(source, TRANSACTIONS_PER_FILE);
        out.print(Demo.line("source", source));
        relay.awaitCaughtUp(source);
        lab.await(
                "the relay to archive it all",
                () -> relay.globalStatus("Relay_archive_lag_bytes") == 0
                        && bucket.list("records/").size() == CLOSED_FILES);
        out.printf("%nThe archive's lag is 0. The bucket holds the closed files whole, and the open one in parts:%n%n");
        for (String folder : List.of("files/", "parts/")) {
            bucket.list(folder).forEach(key -> out.println("  " + key));
        }
        return Contents.of(source);
    }

    private void destroy() {
        out.printf("%nKilling the source and the relay with SIGKILL, and deleting both data folders ...%n");
        for (Server server : List.of(source, relay)) {
            server.kill();
            Folders.delete(server.dataDir());
        }
    }

    private Survivors rebuild(Contents had) {
        out.printf("Starting a new relay, with an empty disk and no [source], and a new replica ...%n");
        Replica replica = lab.replica(version);
        Relay heir = started(lab.relay());
        replica.followByGtid(heir.port());
        out.printf("%n  %s --> relay %s --> replica %s (by GTID)%n%n", bucket.url(), heir.address(), replica.address());
        lab.await("the new replica to execute " + had.gtids(), () -> {
            ReplicaStatus status = replica.status();
            if (status.failed()) {
                throw lab.failure("the new replica has stopped: " + status.errors());
            }
            return replica.gtidExecuted().equals(had.gtids());
        });
        out.print(Demo.line("new replica", replica));
        if (!Contents.of(replica).equals(had)) {
            throw lab.failure("the source had " + had + ", and the new replica has " + Contents.of(replica));
        }
        out.printf("%nThe new replica equals what the source had, and all of it came from the bucket.%n");
        return new Survivors(heir, replica);
    }

    private Relay started(Relay unstarted) {
        return unstarted
                .archive(bucket)
                .unset("archive.interval")
                .withoutLeakDetection()
                .withoutAsserts()
                .start();
    }
}
