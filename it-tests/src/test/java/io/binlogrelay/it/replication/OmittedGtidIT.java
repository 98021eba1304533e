package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.TestInstance;

/**
 * MySQL rotates without waiting for a MyISAM write or an XA COMMIT that is logged and not yet committed, and the new
 * file's Previous_gtids omits its GTID (MySQL bug 118797). A semi-sync wait holds a transaction in that state.
 */
@TestInstance(TestInstance.Lifecycle.PER_CLASS)
class OmittedGtidIT {
    private static final String MYISAM_WRITE = "INSERT INTO omit.isam VALUES (1)";

    /** @param before all that the source had executed until then */
    private record Omitted(String gtid, String before) {}

    @AutoClose
    final Lab lab = new Lab();

    private final Replica source = lab.replica(Mysql.semiSync());
    private final Replica other = lab.replica();
    private final List<Relay> relays = new ArrayList<>();

    @BeforeEach
    void beginWithTwoTables() {
        other.reset();
        source.reset();
        source.exec(
                "CREATE DATABASE omit", "CREATE TABLE omit.isam (n INT) ENGINE=MyISAM", "CREATE TABLE omit.xa (n INT)");
    }

    @AfterEach
    void stopRelays() {
        relays.forEach(Relay::close);
        relays.clear();
    }

    @Test
    void theGtidIsServedAndThenCountsAsPurged() {
        Relay relay = relay(source).start();
        other.followByGtid(relay.port());
        relay.awaitCaughtUp(source);
        String session = relay.status().get("Syncer_Session_Id");
        source.exec("XA START 'x'", "INSERT INTO omit.xa VALUES (1)", "XA END 'x'", "XA PREPARE 'x'");
        Omitted omitted = rotateDuring("XA COMMIT 'x'", 2);

        other.awaitEqual(source);
        Mirror.assertClosedFilesEqual(source, relay);
        assertThat(relay.status().get("Syncer_Session_Id")).as("no reconnect").isEqualTo(session);
        assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
        assertThat(served(relay, omitted.before())).containsExactly(omitted.gtid());
        assertVerifies(relay, relay.dataDir().toString());

        relay.exec("PURGE BINARY LOGS TO '" + source.position().file() + "'");
        Relay child = relay(relay).start();
        child.awaitCaughtUp(source);
        relay.restart();
        for (Relay each : List.of(relay, child)) {
            assertThat(each.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(source.gtidExecuted());
            assertRefused(each, omitted);
        }
        source.rotate();
        RowWriter.write(source, 1);
        other.awaitEqual(source);
        assertVerifies(relay, relay.dataDir().toString());
        assertVerifies(
                relay,
                source.binlogNames().stream()
                        .skip(1)
                        .map(name -> source.binlog(name).toString())
                        .toArray(String[]::new));
    }

    @Test
    void aStoreThatBeginsAtSuchAFileRefusesAClientThatLacksTheGtid() {
        Omitted omitted = rotateDuring(MYISAM_WRITE, 1);
        Relay newest = relay(source).set("source.start_at", "newest").start();
        newest.awaitSyncer("streaming");
        source.purgeAllButNewest();
        String withTheGtid = source.gtidExecuted();
        RowWriter.write(source, 1);
        Relay oldest = relay(source).start();

        for (Relay relay : List.of(newest, oldest)) {
            relay.awaitCaughtUp(source);
            assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
            assertRefused(relay, omitted);
            assertThat(served(relay, withTheGtid)).isNotEmpty().isEqualTo(served(source, withTheGtid));
        }
    }

    @Test
    void afterAPurgeTheRelayGoesOnOnlyIfItHasTheGtid() {
        Relay lacking = relay(source).start();
        Relay having = relay(source).start();
        lacking.awaitCaughtUp(source);
        lacking.exec("STOP REPLICA");
        Omitted omitted = during(MYISAM_WRITE, () -> {
            having.awaitCaughtUp(source);
            having.exec("STOP REPLICA");
            source.rotate();
        });
        source.purgeAllButNewest();
        RowWriter.write(source, 1);
        lacking.exec("START REPLICA");
        having.exec("START REPLICA");

        lacking.awaitSyncer("halted", "purged " + omitted.gtid());
        having.awaitCaughtUp(source);
        other.followByPosition(having.port(), Position.FIRST).awaitEqual(source);
    }

    @Test
    void aFailoverGoesBackToTheFileThatHoldsTheGtid() {
        other.followByGtid(source.port()).awaitEqual(source);
        other.stopReplica();
        Relay relay = relay(other).start();
        Relay late = relay(other).start();
        relay.awaitCaughtUp(other);
        late.awaitCaughtUp(other);
        source.rotate();
        Omitted omitted = rotateDuring(MYISAM_WRITE, 2);

        relay.repoint(source.port());
        relay.awaitCaughtUp(source);
        assertThat(served(relay, omitted.before())).containsExactly(omitted.gtid());

        source.purgeAllButNewest();
        late.repoint(source.port());
        lab.await(
                "the source to be refused",
                () -> late.status().get("Syncer_Reason").contains("has purged " + omitted.gtid()));
    }

    @Test
    void aGtidThatOnlyTheGenerationBeforeHoldsIsPurgedWithIt() {
        Relay relay = relay(other).start();
        Omitted omitted = rotateDuring(MYISAM_WRITE, 1);
        other.followByPosition(source.port(), Position.FIRST).awaitEqual(source);
        other.stopReplica();
        relay.awaitCaughtUp(other);

        relay.repoint(source.port());
        relay.awaitCaughtUp(source);
        assertThat(served(relay, omitted.before())).containsExactly(omitted.gtid());
        List<String> names = relay.binlogNames();
        relay.exec("PURGE BINARY LOGS TO '" + names.get(names.size() - 1) + "'");

        lab.await(
                "the GTID to count as purged",
                () -> relay.sql().value("SELECT @@GLOBAL.gtid_purged").equals(source.gtidExecuted()));
        assertRefused(relay, omitted);
    }

    @Test
    void aGtidThatIsStillWaitingWhenItsFileIsPurgedIsNotSkipped() {
        Relay lacking = relay(source).start();
        lacking.awaitCaughtUp(source);
        lacking.exec("STOP REPLICA");
        Relay fresh = relay(source);
        Omitted omitted = during(MYISAM_WRITE, () -> {
            source.rotate();
            source.purgeAllButNewest();
            lacking.exec("START REPLICA");
            lacking.awaitLog("has not finished");
            fresh.start().awaitSyncer("streaming");
        });

        lacking.awaitSyncer("halted", "purged " + omitted.gtid());
        assertRefused(fresh, omitted);
    }

    /** The dump is held up inside the first file, which the source deletes, and then goes on into the new second one. */
    @Test
    void aResetUnderADumpThatLagsIsNoOmission() {
        source.exec("CREATE TABLE omit.big (body LONGBLOB)");
        Relay relay = relay(source).set("source.read_timeout", "10m").start();
        relay.awaitCaughtUp(source);
        relay.signal("STOP");
        try {
            for (int i = 0; i < 12; i++) {
                source.exec("INSERT INTO omit.big VALUES (REPEAT('x', 4000000))");
            }
            source.rotate();
            source.exec("RESET BINARY LOGS AND GTIDS", MYISAM_WRITE);
            source.rotate();
            source.exec(MYISAM_WRITE);
        } finally {
            relay.signal("CONT");
        }

        relay.awaitSyncer("halted", "reset");
        assertThat(relay.binlogNames()).containsExactly(Position.FIRST.file());
    }

    private Omitted rotateDuring(String statement, int rotations) {
        Omitted omitted = during(statement, () -> {
            for (int i = 0; i < rotations; i++) {
                source.rotate();
            }
        });
        String events = "SHOW BINLOG EVENTS IN '" + source.position().file() + "' LIMIT 1, 1";
        assertThat(source.sql().row(events)).as("MySQL still has the bug").containsEntry("Info", omitted.before());
        return omitted;
    }

    /** Runs the action while the statement is logged and waits for an acknowledgement that nobody sends. */
    private Omitted during(String statement, Runnable action) {
        String before = source.gtidExecuted();
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        try (Sql session = source.connect()) {
            CompletableFuture<Void> commit = CompletableFuture.runAsync(() -> session.exec(statement));
            try {
                lab.await("the commit to wait", () -> source.globalStatus("Rpl_semi_sync_source_wait_sessions") == 1);
                action.run();
            } finally {
                source.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF");
                commit.join();
            }
        }
        return new Omitted(
                source.sql().value("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, '" + before + "')"), before);
    }

    private Relay relay(Server from) {
        Relay relay = lab.relay(from).set("source.max_backoff", "200ms");
        relays.add(relay);
        return relay;
    }

    private static List<String> served(Server server, String has) {
        DumpResult result = DumpClient.fetch(server.port(), Dump.excluding(has));
        assertThat(result.errorMessage()).isEmpty();
        return result.transactions().stream().map(Transaction::gtid).toList();
    }

    private static void assertRefused(Relay relay, Omitted omitted) {
        DumpResult result = DumpClient.fetch(relay.port(), Dump.excluding(omitted.before()));
        assertThat(result.errorCode()).isEqualTo(1236);
        assertThat(result.errorMessage()).contains(omitted.gtid());
    }

    private static void assertVerifies(Relay relay, String... paths) {
        List<String> arguments = new ArrayList<>(List.of("verify"));
        arguments.addAll(List.of(paths));
        Program.Result result = relay.cli(arguments.toArray(String[]::new));
        assertThat(result.out()).contains("no faults");
    }
}
