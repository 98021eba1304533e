package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.served;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Brings the syncer to a halt, does what the reason says, and checks that new commits are served again. */
class HaltRemedyIT extends FreshRelaySetup {
    private static final String FORCE = "START REPLICA NEW GENERATION";
    private static final String CHANGE_SOURCE = "CHANGE REPLICATION SOURCE TO";
    private static final String SKIP_AHEAD = "source.start_at = \"newest\"";
    private static final String FIRST_FILE = Position.FIRST.file();

    private final Replica standby = lab.replica();

    @BeforeEach
    void startAfresh() {
        relay.set("source.max_backoff", "20ms");
        standby.reset();
        source.exec(
                "DROP DATABASE IF EXISTS d",
                "RESET BINARY LOGS AND GTIDS",
                "CREATE DATABASE d",
                "CREATE TABLE d.t (n INT)");
    }

    @Test
    void aBrokenBinlogIsSkipped() throws IOException {
        breakEvent(insertRow(source).events().get(2));
        relay.start().awaitSyncer("halted", "the binlog is broken", SKIP_AHEAD, FORCE);

        skipAhead(source);
        relay.awaitSyncer("halted");
        relay.exec(FORCE);

        assertFollows(source);
    }

    @Test
    void aBrokenBinlogIsTakenFromAnotherServer() throws IOException {
        Transaction broken = insertRow(source);
        copyToStandby();
        breakEvent(broken.events().get(2));
        relay.start().awaitSyncer("halted", "the binlog is broken", CHANGE_SOURCE);

        pointAtStandby();
    }

    /** Recovery cuts off an open BEGIN, so this file has lost the end of a transaction that may have been committed. */
    @Test
    void aFileThatEndsInsideATransactionIsSkipped() throws IOException {
        Event rows = insertRow(source).events().get(3);
        source.rotate();
        Tamper.truncate(source.binlog(FIRST_FILE), rows.logPos());
        relay.start().awaitSyncer("halted", "in the middle of a transaction", SKIP_AHEAD, FORCE);

        skipAhead(source);
        relay.awaitSyncer("halted");
        relay.exec(FORCE);

        assertFollows(source);
    }

    /** The relay has no history yet, so there is none to break. */
    @Test
    void aFirstFileThatTheRelayCannotReadIsSkipped() throws IOException {
        breakEvent(BinlogFile.events(source.binlog(FIRST_FILE)).get(1));
        relay.launch().awaitListening().awaitSyncer("halted", SKIP_AHEAD);

        skipAhead(source);

        assertFollows(source);
    }

    @Test
    void aFileThatTheSourceCannotReadIsSkipped() throws IOException {
        Event rows = insertRow(source).events().get(3);
        source.rotate();
        Tamper.truncate(source.binlog(FIRST_FILE), rows.logPos() - 1);
        relay.start().awaitSyncer("backoff", "cannot read its binlog", SKIP_AHEAD, FORCE);

        skipAhead(source);
        relay.awaitSyncer("backoff");
        relay.exec(FORCE);

        assertFollows(source);
    }

    @Test
    void purgedTransactionsAreTakenFromAnotherServer() {
        mirrorAndStop();
        insertRow(source);
        copyToStandby();
        source.rotate();
        source.purgeAllButNewest();
        relay.exec("START REPLICA");
        relay.awaitSyncer("halted", "purged", CHANGE_SOURCE);

        pointAtStandby();
    }

    @Test
    void aLostEndIsTakenFromAnotherServer() throws IOException {
        Transaction lost = insertRow(source);
        copyToStandby();
        mirrorAndStop();
        source.rotate();
        Tamper.truncate(source.binlog(FIRST_FILE), lost.start().offset());
        relay.exec("START REPLICA");
        relay.awaitSyncer("halted", "lost the end", CHANGE_SOURCE);

        pointAtStandby();
    }

    @Test
    void aResetThatLeftNoFileOfTheStoredNameIsAccepted() {
        source.rotate();
        mirrorAndStop();
        source.exec("RESET BINARY LOGS AND GTIDS");
        relay.exec("START REPLICA");
        relay.awaitSyncer("halted", "no longer has binlog.000002", FORCE);

        relay.exec(FORCE);

        assertFollows(source);
    }

    @Test
    void aResetIsMendedBySettingGtidPurgedBack() {
        String executed = source.gtidExecuted();
        source.rotate();
        mirrorAndStop();
        source.exec("RESET BINARY LOGS AND GTIDS");
        relay.exec("START REPLICA");
        relay.awaitSyncer("halted", "reset");

        source.exec("SET GLOBAL gtid_purged = '" + executed + "'");
        relay.exec("START REPLICA");

        assertFollows(source);
        assertThat(DumpClient.fetch(relay.port(), Dump.excluding("")).transactions())
                .hasSize(3);
    }

    @Test
    void aServerIdThatBothHaveIsChanged() {
        source.exec("SET GLOBAL server_id = " + relay.serverId());
        try {
            relay.launch().awaitListening().awaitSyncer("halted", "both have server id", "START REPLICA");
        } finally {
            source.exec("SET GLOBAL server_id = " + source.serverId());
        }

        relay.exec("START REPLICA");

        assertFollows(source);
    }

    @Test
    void filesOfAnotherGtidModeAreLeftOut() {
        source.setGtidMode("ON_PERMISSIVE", "OFF_PERMISSIVE");
        insertRow(source);
        source.setGtidMode("ON_PERMISSIVE", "ON");
        relay.start().awaitSyncer("halted", "another gtid_mode", "empty data folder and a later source.start_at");

        relay.stop();
        Folders.delete(relay.dataDir());
        relay.set("source.start_at", source.position().file()).start();

        assertFollows(source);
    }

    @Test
    void anotherServerWithoutGtidsIsAccepted() {
        copyToStandby();
        relay.start().awaitCaughtUp(source);
        standby.setGtidMode("ON_PERMISSIVE");
        try {
            relay.exec(CHANGE_SOURCE + " SOURCE_PORT = " + standby.port());
            relay.awaitSyncer("halted", "is another server", FORCE);

            relay.exec(FORCE);

            assertFollows(standby);
        } finally {
            standby.setGtidMode("ON");
        }
    }

    @Test
    void aNewestFileThatIsLostIsCutByARestart() throws IOException {
        Transaction large = commit(source, "CREATE TABLE d.u (n INT) /* " + "x".repeat(600_000) + " */");
        relay.start().awaitCaughtUp(source);
        // A process that has written the newest blocks still has them in memory.
        relay.restart().awaitSyncer("streaming");
        relay.exec("STOP REPLICA");
        Tamper.flipByte(relay.binlog(FIRST_FILE), large.start().offset() + 1000);
        breakEvent(BinlogFile.events(source.binlog(FIRST_FILE)).get(3));
        source.rotate();
        relay.exec("START REPLICA");
        relay.awaitSyncer("halted", "cannot supply the file again", "Restart the relay");

        relay.restart();

        assertFollows(source);
    }

    @Test
    void theLastGenerationIsFollowedByANewDataFolder() throws IOException {
        mirrorAndStop();
        relay.stop();
        Files.move(relay.dataDir().resolve("0001"), relay.dataDir().resolve("9999"));
        copyToStandby();
        link.retarget(standby.port());
        relay.launch().awaitListening().awaitSyncer("halted", "9999 generations", "new data folder");

        relay.stop();
        Folders.delete(relay.dataDir());
        relay.start();

        assertFollows(standby);
    }

    /** A direct replica goes on with a transaction that its new source lacks. */
    @Test
    void aGtidThatTheNewSourceMustNotHaveIsAddedToItsGtidPurged() {
        copyToStandby();
        String errant = insertRow(source).gtid();
        relay.start().awaitCaughtUp(source);
        relay.repoint(standby.port());
        relay.awaitSyncer("backoff", "lacks " + errant);

        standby.exec("SET GLOBAL gtid_purged = '+" + errant + "'");

        assertFollows(standby);
    }

    private void skipAhead(Mysql server) {
        server.rotate();
        relay.stop();
        relay.set("source.start_at", "newest").launch().awaitListening();
    }

    /** This remedy keeps the history: a client gets every transaction once. */
    private void pointAtStandby() {
        relay.exec(CHANGE_SOURCE + " SOURCE_PORT = " + standby.port());
        assertFollows(standby);
        assertThat(DumpClient.fetch(relay.port(), Dump.excluding("")).transactions())
                .extracting(Transaction::gtid)
                .isEqualTo(served(standby).stream().map(Transaction::gtid).toList());
    }

    private void assertFollows(Mysql server) {
        relay.awaitSyncer("streaming");
        relay.awaitCaughtUp(server);
        Position before = relay.position();
        String gtid = insertRow(server).gtid();
        relay.awaitCaughtUp(server);
        assertThat(DumpClient.fetch(relay.port(), Dump.from(before)).transactions())
                .extracting(Transaction::gtid)
                .containsExactly(gtid);
    }

    private void mirrorAndStop() {
        relay.start().awaitCaughtUp(source);
        relay.exec("STOP REPLICA");
    }

    private void copyToStandby() {
        standby.followByGtid(source.port()).awaitEqual(source);
        standby.stopReplica();
        standby.exec("RESET REPLICA ALL");
    }

    private void breakEvent(Event event) throws IOException {
        Tamper.flipByte(source.binlog(event.file()), event.logPos() - 1);
    }

    private static Transaction insertRow(Mysql server) {
        return commit(server, "INSERT INTO d.t VALUES (1)");
    }
}
