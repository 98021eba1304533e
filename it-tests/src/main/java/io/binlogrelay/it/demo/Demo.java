package io.binlogrelay.it.demo;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CountDownLatch;

/** Replicates from a real source through the relay to two real replicas, and checks what it shows. */
public final class Demo {
    private static final int TRANSACTIONS = 500;

    private final MysqlVersion version = MysqlVersion.atHand();
    private final Mysql source;
    private final Replica byGtid;
    private final Replica byPosition;
    private final Relay relay;

    private Demo(Lab lab) {
        System.out.println("Starting MySQL " + version + " three times, and the relay ...");
        source = lab.source(version);
        byGtid = lab.replica(version);
        byPosition = lab.replica(version);
        relay = lab.relay(source).withoutLeakDetection().start();
        byGtid.followByGtid(relay.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);
        System.out.printf(
                "%n  source %s --> relay %s -+-> replica %s (by GTID)%n%50s +-> replica %s (by position)%n%n",
                source.address(), relay.address(), byGtid.address(), "", byPosition.address());
    }

    public static void main(String[] arguments) throws InterruptedException {
        List<String> options = List.of(arguments);
        if (!Set.of("--keep").containsAll(options)) {
            System.err.println("Usage: scripts/demo [--keep]\n  --keep  leave everything running until Ctrl-C");
            System.exit(options.contains("--help") ? 0 : 2);
        }
        try (Lab lab = new Lab()) {
            Demo demo = new Demo(lab);
            demo.writeAndCompare();
            if (options.contains("--keep")) {
                demo.keepRunning();
            }
        } catch (AssertionError | IllegalStateException e) {
            System.err.println("The demo failed: " + e.getMessage());
            System.exit(1);
        }
        System.out.println("Stopped the servers and removed their data.");
    }

    private void writeAndCompare() {
        System.out.printf("Writing %d transactions on the source ...%n%n", TRANSACTIONS);
        RowWriter.write(source, TRANSACTIONS);
        byGtid.awaitEqual(source);
        byPosition.awaitEqual(source);
        show("source", source);
        show("replica by GTID", byGtid);
        show("replica by position", byPosition);
        long dumps = source.dumpThreads();
        if (dumps != 1) {
            throw source.lab().failure("the source serves " + dumps + " dumps");
        }
        System.out.printf("%nBoth replicas equal the source, and the source serves %d binlog dump.%n", dumps);
    }

    private static void show(String label, Mysql server) {
        System.out.printf(
                "  %-20s %s   %s%n", label, String.join("; ", server.tables().values()), server.gtidExecuted());
    }

    private void keepRunning() throws InterruptedException {
        RowWriter.start(source, 1, Duration.ofMillis(200));
        System.out.printf("%nFive transactions a second now go into %s. Ctrl-C ends it all.%n%n", RowWriter.TABLE);
        showLogin("relay", relay);
        showLogin("source", source);
        showLogin("replica by GTID", byGtid);
        showLogin("replica by position", byPosition);
        System.out.printf("  %-20s http://127.0.0.1:%d/%n", "status page", relay.httpPort());
        System.out.printf("  %-20s %s%n", "config and store", relay.folder());
        new CountDownLatch(1).await();
    }

    private void showLogin(String label, Server server) {
        List<String> command = version.command(
                "mysql", "-h127.0.0.1", "-P" + server.port(), "-u" + Login.ADMIN.user(), "-p" + Login.ADMIN.password());
        System.out.printf("  %-20s %s%n", label, String.join(" ", command));
    }
}
