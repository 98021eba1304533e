package io.binlogrelay.it.demo;

import static java.util.Objects.requireNonNull;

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
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/** Replicates from a real source through the relay to two real replicas, and checks what it shows. */
public final class Demo {
    private static final int TRANSACTIONS = 500;

    private final MysqlVersion version = MysqlVersion.atHand();

    private final @Nullable Replica standby;
    private final Replica byGtid;
    private final Replica byPosition;
    private final Relay relay;

    private Mysql source;

    private Demo(Lab lab, boolean withStandby) {
        System.out.printf("Starting MySQL %s %s times, and the relay ...%n", version, withStandby ? "four" : "three");
        source = lab.source(version);
        standby = withStandby ? lab.replica(version, "--read-only") : null;
        byGtid = lab.replica(version);
        byPosition = lab.replica(version);
        source.awaitReady();
        relay = standby == null
                ? lab.relay(source)
                : lab.relay(source.port(), standby.followByGtid(source.port()).port());
        relay.withoutLeakDetection().withoutAsserts().start();
        byGtid.followByGtid(relay.port());
        byPosition.followByPosition(relay.port(), Position.FIRST);
        System.out.printf(
                "%n  source %s --> relay %s -+-> replica %s (by GTID)%n%50s +-> replica %s (by position)%n%n",
                source.address(), relay.address(), byGtid.address(), "", byPosition.address());
    }

    /** scripts/demo has checked the options. */
    public static void main(String[] arguments) throws InterruptedException {
        List<String> options = List.of(arguments);
        try (Lab lab = new Lab()) {
            if (options.contains("--archive")) {
                rebuild(lab, options.contains("--keep"));
            } else {
                replicate(lab, options.contains("--failover"), options.contains("--keep"));
            }
        } catch (AssertionError | IllegalStateException e) {
            if (!isExiting()) {
                System.err.println("The demo failed: " + e.getMessage());
            }
            System.exit(1);
        }
        System.out.println("Stopped the servers and removed their data.");
    }

    /** Ctrl-C stops the servers under the main thread, and what then fails there is no news. */
    private static boolean isExiting() {
        try {
            Runtime.getRuntime().removeShutdownHook(Thread.currentThread());
            return false;
        } catch (IllegalStateException shutdownInProgress) {
            return true;
        }
    }

    private static void replicate(Lab lab, boolean failOver, boolean keep) throws InterruptedException {
        Demo demo = new Demo(lab, failOver);
        demo.writeAndCompare();
        if (demo.standby != null) {
            demo.failOver(demo.standby);
        }
        if (keep) {
            demo.keepRunning();
        }
    }

    private static void rebuild(Lab lab, boolean keep) throws InterruptedException {
        ArchiveDemo.Survivors survivors = ArchiveDemo.run(lab, System.out);
        if (keep) {
            System.out.printf("%nCtrl-C ends it all.%n%n");
            showLogin("relay", survivors.relay());
            showLogin("replica", survivors.replica());
            awaitCtrlC(survivors.relay());
        }
    }

    private void writeAndCompare() {
        System.out.printf("Writing %d transactions on the source ...%n%n", TRANSACTIONS);
        RowWriter.write(source, TRANSACTIONS);
        byGtid.awaitEqual(source);
        byPosition.awaitEqual(source);
        show("source", source);
        show("replica by GTID", byGtid);
        show("replica by position", byPosition);
        boolean feedsStandby = standby != null && !standby.equals(source);
        long dumps = source.dumpThreads() - (feedsStandby ? 1 : 0);
        if (dumps != 1) {
            throw source.lab().failure("the source serves " + dumps + " dumps");
        }
        System.out.printf(
                "%nBoth replicas equal the source, and the source serves %d binlog dump%s.%n",
                dumps, feedsStandby ? " besides its standby's" : "");
    }

    private void failOver(Replica successor) {
        successor.awaitEqual(source);
        String dumps = dumpsStarted();
        Position before = byPosition.status().read();
        System.out.printf("%nKilling the source with SIGKILL, and promoting its standby %s ...%n", successor.address());
        source.kill();
        successor.stopReplica();
        successor.exec("SET GLOBAL read_only = OFF");
        source = successor;
        writeAndCompare();
        if (!dumpsStarted().equals(dumps)) {
            throw source.lab().failure("a replica had to connect again");
        }
        System.out.printf(
                "The relay found the new source by itself, and neither replica lost its connection.%n"
                        + "The replica by position went from %s to %s.%n",
                before, byPosition.status().read());
    }

    private String dumpsStarted() {
        return requireNonNull(
                relay.sql().row("SHOW GLOBAL STATUS LIKE 'Relay_dumps'").get("Value"));
    }

    private static void show(String label, Mysql server) {
        System.out.print(line(label, server));
    }

    /** The server's rows and GTIDs. */
    static String line(String label, Mysql server) {
        return "  %-20s %s   %s%n"
                .formatted(label, String.join("; ", server.tables().values()), server.gtidExecuted());
    }

    private void keepRunning() throws InterruptedException {
        RowWriter.start(source, 1, Duration.ofMillis(200));
        System.out.printf("%nFive transactions a second now go into %s. Ctrl-C ends it all.%n%n", RowWriter.TABLE);
        showLogin("relay", relay);
        showLogin("source", source);
        showLogin("replica by GTID", byGtid);
        showLogin("replica by position", byPosition);
        awaitCtrlC(relay);
    }

    private static void awaitCtrlC(Relay relay) throws InterruptedException {
        System.out.printf("  %-20s http://127.0.0.1:%d/%n", "status page", relay.httpPort());
        System.out.printf("  %-20s %s%n", "config and store", relay.folder());
        new CountDownLatch(1).await();
    }

    private static void showLogin(String label, Server server) {
        List<String> command = MysqlVersion.atHand()
                .command(
                        "mysql",
                        "-h127.0.0.1",
                        "-P" + server.port(),
                        "-u" + Login.ADMIN.user(),
                        "-p" + Login.ADMIN.password());
        System.out.printf("  %-20s %s%n", label, String.join(" ", command));
    }
}
