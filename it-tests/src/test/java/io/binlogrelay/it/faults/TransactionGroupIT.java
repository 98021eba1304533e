package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.awaitCounter;
import static io.binlogrelay.it.faults.Observe.commit;
import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Incident 5: all statements under one GTID are one group, and a stream that breaks that grammar is not repaired. */
class TransactionGroupIT extends FreshRelaySetup {
    private static final byte IGNORABLE_TYPE = 28;
    private static final short IGNORABLE_FLAG = 0x80;

    @BeforeEach
    void startAfresh() {
        relay.set("source.max_backoff", "20ms");
        source.exec(
                "DROP DATABASE IF EXISTS d",
                "RESET BINARY LOGS AND GTIDS",
                "CREATE DATABASE d",
                "CREATE TABLE d.innodb (n INT)",
                "CREATE TABLE d.myisam (id INT AUTO_INCREMENT KEY, n INT) ENGINE=MyISAM",
                "CREATE TABLE d.myisam2 (n INT) ENGINE=MyISAM",
                "INSERT INTO d.myisam VALUES (1, 1)",
                "INSERT INTO d.myisam2 VALUES (1)");
    }

    @Test
    void aGroupThatHasArrivedInPartIsNotServed() {
        relay.start();
        try (Follower follower = new Follower(relay.port())) {
            cutAtEveryEvent("CREATE TABLE d.copy# SELECT n FROM d.myisam2");
            cutAtEveryEvent("UPDATE d.myisam a, d.myisam2 b SET a.n = a.n + 1, b.n = b.n + 1");
            source.exec("SET binlog_format = STATEMENT");
            cutAtEveryEvent("SET @n = #", "INSERT INTO d.myisam (n) VALUES (@n)");

            // MySQL puts two engines into one group only when it need not give that a GTID.
            source.setGtidMode("ON_PERMISSIVE", "OFF_PERMISSIVE");
            source.exec("SET GLOBAL enforce_gtid_consistency = OFF");
            cutAtEveryEvent(
                    "BEGIN",
                    "INSERT INTO d.innodb VALUES (#)",
                    "SAVEPOINT s",
                    "INSERT INTO d.myisam2 VALUES (#)",
                    "ROLLBACK TO s",
                    "ROLLBACK");

            follower.assertHasAllOf(source);
        } finally {
            source.exec("SET binlog_format = ROW", "SET GLOBAL enforce_gtid_consistency = ON");
            source.setGtidMode("ON_PERMISSIVE", "ON");
        }
    }

    @Test
    void aGtidInsideAnOpenGroupHaltsTheSyncer() throws IOException {
        Transaction unfinished = insertRow();
        Transaction next = insertRow();
        erase(unfinished.events().get(unfinished.events().size() - 1));

        assertThat(haltBefore(unfinished))
                .contains("binlog.000001 at offset " + next.start().offset(), "GTID event stands inside an open")
                .contains(unfinished.gtid());
    }

    @Test
    void changesWithNoGtidHaltTheSyncer() throws IOException {
        String gtidsBefore = source.gtidExecuted();
        Transaction headless = insertRow();
        insertRow();
        Event gtid = headless.events().get(0);
        erase(gtid);

        assertThat(haltBefore(headless))
                .contains("binlog.000001 at offset " + gtid.logPos(), "has no GTID event before it")
                .contains(gtidsBefore);
    }

    /** In the statements, # stands for the round. */
    private void cutAtEveryEvent(String... statements) {
        int events = commit(source, numbered(statements, 0)).events().size();
        assertThat(events).isGreaterThan(4);
        for (int i = 1; i < events; i++) {
            relay.awaitCaughtUp(source);
            Position whole = source.position();
            int delivered = i;
            AtomicInteger seen = new AtomicInteger();
            long ingested = counter(relay, "ingested_bytes");
            Trigger stall = link.stall(At.before(event -> event.logPos() > whole.offset()
                    && !event.type().isControl()
                    && seen.getAndIncrement() == delivered));

            source.exec(numbered(statements, i));
            awaitCounter(
                    relay, "ingested_bytes", ingested + stall.await().start().offset() - whole.offset());

            assertThat(relay.position()).isEqualTo(whole);
            assertThat(DumpClient.fetch(relay.port(), Dump.from(whole)).events())
                    .allMatch(event -> event.type().isControl());
            link.cut();
        }
    }

    private String haltBefore(Transaction broken) {
        ReplicaStatus halted = relay.start().awaitSyncer("halted");

        Event last = served(relay).stream()
                .flatMap(transaction -> transaction.events().stream())
                .filter(event -> !event.is(EventType.OTHER))
                .reduce((earlier, later) -> later)
                .orElseThrow();
        assertThat(last.end()).as("the last change that is served").isEqualTo(broken.start());
        relay.awaitLog(halted.get("Syncer_Reason"));
        return halted.get("Last_IO_Error");
    }

    /** Turns an event in the source's own file into one that means nothing. */
    private void erase(Event event) throws IOException {
        Tamper.rewrite(source, event, bytes -> bytes.put(4, IGNORABLE_TYPE).putShort(17, IGNORABLE_FLAG));
    }

    private Transaction insertRow() {
        return commit(source, "INSERT INTO d.innodb VALUES (1)");
    }

    private String[] numbered(String[] statements, int round) {
        return Arrays.stream(statements)
                .map(sql -> sql.replace("#", Integer.toString(round)))
                .toArray(String[]::new);
    }
}
