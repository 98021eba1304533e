package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * Incident 4: a start inside a transaction. The tables have no key, so a repeated row shows as well as a lost one. A
 * replica that <em>resumes</em> holds the transaction's first part; one that starts <em>cold</em> does not, and nothing
 * on the wire tells the two apart.
 */
class AlignmentIT {
    private static final String MARKER = "zzz-rewind-";

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Site WITH_GTIDS = new Site("--gtid-mode=ON");
    private static final Site ANONYMOUS = new Site(Mysql.GTID_OFF);

    /** A source, a replica, and a relay for each {@code mid_transaction} mode. */
    private static final class Site {
        final Mysql source;
        final Replica replica;
        final Map<String, Relay> relays = new HashMap<>();
        Position applied = Position.FIRST;

        Site(String gtidMode) {
            source = LAB.source(gtidMode, "--binlog-row-event-max-size=256");
            replica = LAB.replica(gtidMode);
        }

        void prepare() {
            for (String mode : List.of("auto", "rewind", "refuse")) {
                relays.put(mode, LAB.relay(source).set("mid_transaction", mode).launch());
            }
            source.exec(
                    "CREATE DATABASE d",
                    "CREATE TABLE d.innodb (filler VARCHAR(200))",
                    "CREATE TABLE d.myisam (filler VARCHAR(200)) ENGINE=MyISAM");
        }

        Relay relay(String mode) {
            Relay relay = requireNonNull(relays.get(mode)).awaitReady();
            relay.awaitCaughtUp(source);
            return relay;
        }

        /** GTID, BEGIN, Table_map, Write_rows, Write_rows, Table_map, Write_rows, Xid. */
        Transaction innodb() {
            return commit(source, "BEGIN", twoRows("innodb"), "INSERT INTO d.innodb VALUES ('c')", "COMMIT");
        }

        /** GTID, BEGIN, Table_map, Write_rows, Write_rows, COMMIT. */
        Transaction myisam() {
            return commit(source, twoRows("myisam"));
        }

        /** Leaves the replica stopped, with all that the source has and nothing in its relay log. */
        void level(int workers) {
            point(source.port(), applied, workers);
            awaitExact();
            replica.stopReplica();
        }

        void point(int port, Position start, int workers) {
            replica.stopReplica();
            replica.exec("RESET REPLICA", "SET GLOBAL replica_parallel_workers = " + workers);
            replica.followByPosition(port, start);
        }

        void awaitExact() {
            Position end = source.position();
            LAB.await("the replica to stand at " + end, () -> {
                ReplicaStatus status = replica.status();
                assertThat(status.failed()).as(status.errors()).isFalse();
                return status.read().equals(end) && rows(replica).equals(rows(source));
            });
            replica.awaitEqual(source);
            applied = end;
        }

        private static String rows(Mysql server) {
            return server.sql().value("SELECT (SELECT COUNT(*) FROM d.innodb) + (SELECT COUNT(*) FROM d.myisam)");
        }

        private static String twoRows(String table) {
            return "INSERT INTO d." + table + " VALUES (REPEAT('a', 200)), (REPEAT('b', 200))";
        }
    }

    @BeforeAll
    static void prepare() {
        WITH_GTIDS.prepare();
        ANONYMOUS.prepare();
    }

    /** A replica that ran on would no longer be where its site has noted. */
    @AfterEach
    void stopReplicas() {
        WITH_GTIDS.replica.stopReplica();
        ANONYMOUS.replica.stopReplica();
    }

    /** A letter for each event asked for: served Exactly, taken Back by the marker, or Refused. */
    @ParameterizedTest
    @CsvSource({
        "true,  auto,   EEEEEEEB, EEEEEE",
        "true,  rewind, EBBBBBBB, EBBBEE",
        "true,  refuse, ERRRRRRR, ERRRRR",
        "false, auto,   EBBBBBBB, EBBBRR",
        "false, rewind, EBBBBBBB, EBBBRR",
        "false, refuse, ERRRRRRR, ERRRRR"
    })
    void aReplicaGetsTheAnswerOfTheRules(boolean gtids, String mode, String forInnodb, String forMyisam) {
        Site site = site(gtids);
        Transaction innodb = site.innodb();
        assertThat(answers(site.relay(mode), innodb)).isEqualTo(forInnodb);
        Transaction myisam = site.myisam();
        assertThat(answers(site.relay(mode), myisam)).isEqualTo(forMyisam);
    }

    @ParameterizedTest
    @CsvSource({"true, auto", "true, rewind", "false, auto", "false, rewind"})
    void aLibraryGetsTheOpenTableMapAndIsNeverTakenBack(boolean gtids, String mode) {
        Transaction transaction = site(gtids).innodb();
        List<Event> all = transaction.events();
        Relay relay = site(gtids).relay(mode);
        Map<Integer, Event> openMaps = Map.of(3, all.get(2), 4, all.get(2), 6, all.get(5));

        for (int i = 1; i < all.size(); i++) {
            List<Event> got =
                    changes(DumpClient.fetch(relay.port(), Dump.from(all.get(i).start())));
            Event map = openMaps.get(i);
            if (map != null) {
                assertThat(got.get(0).body()).isEqualTo(map.body());
                assertThat(got.get(0).logPos()).isZero();
            }
            assertThat(got.subList(map == null ? 0 : 1, got.size())).isEqualTo(all.subList(i, all.size()));
            relay.awaitLog("asked for %s, inside the transaction that starts at %d"
                    .formatted(all.get(i).start(), transaction.start().offset()));
        }
    }

    @Test
    void refuseModeRefusesALibraryToo() {
        Transaction transaction = WITH_GTIDS.innodb();

        DumpResult result = DumpClient.fetch(
                WITH_GTIDS.relay("refuse").port(),
                Dump.from(transaction.events().get(4).start()));

        assertThat(result.errorMessage())
                .contains(
                        "1236",
                        transaction.gtid(),
                        "starts at " + transaction.start().offset());
        assertThat(changes(result)).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({
        "true, auto, 0",
        "true, auto, 4",
        "true, rewind, 0",
        "true, rewind, 4",
        "false, auto, 0",
        "false, auto, 4"
    })
    void aReplicaCutAtEveryEventEndsExact(boolean gtids, String mode, int workers) {
        Site site = site(gtids);
        FaultProxy link = follow(site, mode, workers);

        for (int i = 0; i < 8; i++) {
            int delivered = i;
            AtomicInteger seen = new AtomicInteger();
            Trigger cut =
                    link.cut(At.before(event -> !event.type().isControl() && seen.getAndIncrement() == delivered));
            Transaction transaction = site.innodb();
            cut.await();

            site.awaitExact();
            assertThat(lastDump(link)).isEqualTo(transaction.events().get(i).start());
        }
    }

    /** The way back has three packets: a Rotate to the marker, a Format_description, and a Rotate to the real file. */
    @ParameterizedTest
    @CsvSource({"true, 0", "true, 4", "false, 0", "false, 4"})
    void aReplicaCutAgainOnItsWayBackEndsExact(boolean gtids, int workers) {
        Site site = site(gtids);
        FaultProxy link = follow(site, "rewind", workers);

        for (int packet = 1; packet <= 3; packet++) {
            link.cut(At.before(event -> event.is(EventType.XID)));
            Trigger again = link.cut(At.afterPacket(packet));
            site.innodb();
            again.await();

            site.awaitExact();
            assertThat(lastDump(link).file().startsWith(MARKER)).isEqualTo(packet < 3);
        }
    }

    /** Served exactly, these starts would lose rows with no error. */
    @ParameterizedTest
    @CsvSource({"false, auto, 0, 1", "false, auto, 4, 1", "true, rewind, 4, 1", "true, auto, 0, 7", "true, auto, 4, 7"})
    void aColdReplicaGetsTheWholeTransaction(boolean gtids, String mode, int workers, int firstEvent) {
        Site site = site(gtids);
        site.level(workers);

        for (int i = firstEvent; i < 8; i++) {
            site.replica.stopReplica();
            Position inside = site.innodb().events().get(i).start();
            site.point(site.relay(mode).port(), inside, workers);
            site.awaitExact();
        }
    }

    /** With GTIDs on it is the replica that notices; otherwise the relay has to. */
    @ParameterizedTest
    @CsvSource({"true, auto, false, 1782", "true, refuse, false, 13114", "false, auto, true, 13114"})
    void aColdReplicaThatCannotBeAlignedStopsLoudly(boolean gtids, String mode, boolean myisam, int error) {
        Site site = site(gtids);
        site.level(0);
        Map<String, String> before = site.replica.tables();
        Transaction transaction = myisam ? site.myisam() : site.innodb();

        site.point(
                site.relay(mode).port(),
                transaction.events().get(myisam ? 4 : 1).start(),
                0);

        ReplicaStatus stopped = site.replica.awaitFailure();
        assertThat(List.of(stopped.ioErrno(), stopped.sqlErrno()))
                .as(stopped.errors())
                .contains(error);
        assertThat(site.replica.tables()).isEqualTo(before);
        site.point(site.relay(mode).port(), transaction.start(), 0);
        site.awaitExact();
    }

    private static Site site(boolean gtids) {
        return gtids ? WITH_GTIDS : ANONYMOUS;
    }

    private static FaultProxy follow(Site site, String mode, int workers) {
        FaultProxy link = LAB.proxy(site.relay(mode));
        site.point(link.port(), site.applied, workers);
        site.awaitExact();
        // Lets the dump's first packets pass before any cut is armed.
        site.innodb();
        site.awaitExact();
        return link;
    }

    private static Position lastDump(FaultProxy link) {
        return link.dumps().get(link.dumps().size() - 1).position();
    }

    private static String answers(Relay relay, Transaction transaction) {
        List<Event> all = transaction.events();
        StringBuilder answers = new StringBuilder();
        for (int i = 0; i < all.size(); i++) {
            DumpResult result;
            try (DumpClient client = DumpClient.connect(relay.port(), Login.REPLICA, DumpClient.AS_MYSQLD)) {
                result = client.dump(Dump.from(all.get(i).start())).drain();
            }
            if (result.error() != null) {
                assertThat(result.errorMessage())
                        .contains("1236", "starts at " + transaction.start().offset());
                assertThat(result.events()).isEmpty();
                answers.append('R');
            } else if (result.events().get(0).target().file().startsWith(MARKER)) {
                assertThat(result.events().get(2).target()).isEqualTo(transaction.start());
                assertThat(changes(result)).isEqualTo(all);
                answers.append('B');
            } else {
                assertThat(changes(result)).isEqualTo(all.subList(i, all.size()));
                answers.append('E');
            }
        }
        return answers.toString();
    }

    private static List<Event> changes(DumpResult result) {
        return result.events().stream()
                .filter(event -> !event.type().isControl())
                .toList();
    }
}
