package io.binlogrelay.it.faults;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicReference;

/** What the tests of this package ask of a relay and its source. */
final class Observe {
    private Observe() {}

    /** One of the {@code Relay_*} status variables, without that prefix. */
    static long counter(Relay relay, String name) {
        return relay.globalStatus("Relay_" + name);
    }

    static void awaitCounter(Relay relay, String name, long atLeast) {
        relay.lab().await(name + " to reach " + atLeast, () -> counter(relay, name) >= atLeast);
    }

    static long sessionId(Relay relay) {
        return Long.parseLong(relay.status().get("Syncer_Session_Id"));
    }

    /** The client's row in SHOW PROCESSLIST, once its state starts so. */
    static Map<String, String> awaitSession(Relay relay, DumpClient client, String state) {
        AtomicReference<Map<String, String>> seen = new AtomicReference<>();
        relay.lab().await("connection %d to show \"%s\"".formatted(client.connectionId(), state), () -> {
            relay.sql().rows("SHOW PROCESSLIST").stream()
                    .filter(row -> Long.toString(client.connectionId()).equals(row.get("Id")))
                    .filter(row -> row.getOrDefault("State", "").startsWith(state))
                    .forEach(seen::set);
            return seen.get() != null;
        });
        return requireNonNull(seen.get());
    }

    /** All that a mysqld or a relay serves, from its oldest file on. */
    static List<Transaction> served(Server server) {
        DumpResult result = DumpClient.fetch(server.port(), Dump.from(Position.startOf("")));
        assertThat(result.errorMessage()).isEmpty();
        assertThat(result.closed()).as("the dump was cut off").isFalse();
        return result.transactions();
    }

    /** Runs statements that make up one transaction, and returns it as the source logged it. */
    static Transaction commit(Mysql source, String... statements) {
        Position before = source.position();
        source.exec(statements);
        List<Transaction> logged = Transaction.split(BinlogFile.events(source.binlog(before.file()))).stream()
                .filter(transaction -> transaction.start().offset() >= before.offset())
                .toList();
        assertThat(logged).hasSize(1);
        return logged.get(0);
    }

    /** Not just any Xid: a relay that has just reconnected may still be getting the last stored one again. */
    static At beforeNextXid(Mysql source) {
        long end = source.position().offset();
        return At.before(event -> event.is(EventType.XID) && event.logPos() > end);
    }

    /** The relay catches up, serves each of the source's transactions once, and has the source's bytes on disk. */
    static void assertMirrors(Relay relay, Mysql source) {
        relay.awaitCaughtUp(source);
        assertThat(served(relay)).isEqualTo(served(source));
        for (String file : source.binlogNames()) {
            List<Event> original = BinlogFile.events(source.binlog(file));
            List<Event> stored = BinlogFile.events(relay.binlog(file));
            // The first event differs in a flag while the source has the file open.
            assertThat(stored.subList(1, stored.size())).as(file).isEqualTo(original.subList(1, original.size()));
        }
    }
}
