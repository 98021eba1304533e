package io.binlogrelay.it.archive;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.util.List;

/** Compares what a relay serves with what mysqld does. */
final class Oracle {
    private Oracle() {}

    /** The same events, byte for byte. A Rotate that the server made up for this dump need only name the same place. */
    static void assertServedAlike(Server relay, Mysql source, Dump request) {
        assertSameEvents(DumpClient.fetch(relay.port(), request), DumpClient.fetch(source.port(), request));
    }

    static void assertSameEvents(DumpResult actual, DumpResult expected) {
        assertThat(comparable(whole(actual))).isNotEmpty().isEqualTo(comparable(whole(expected)));
    }

    /** Of a dump that must end well. */
    static List<Transaction> transactions(Server server, Dump request) {
        return whole(DumpClient.fetch(server.port(), request)).transactions();
    }

    static List<String> gtids(Server server, Dump request) {
        return transactions(server, request).stream().map(Transaction::gtid).toList();
    }

    /** A replica drops a transaction that it has already, so equal tables do not show that none came twice. */
    static void assertServesEachOnce(Relay relay, List<String> gtids) {
        assertThat(gtids(relay, Dump.excluding(""))).isNotEmpty().isEqualTo(gtids);
        assertThat(gtids(relay, Dump.from(Position.FIRST))).isEqualTo(gtids);
    }

    private static DumpResult whole(DumpResult result) {
        assertThat(result.errorMessage()).isEmpty();
        assertThat(result.closed()).as("the dump was cut off").isFalse();
        return result;
    }

    private static List<Object> comparable(DumpResult result) {
        return result.events().stream()
                .filter(event -> !event.type().isHeartbeat())
                .<Object>map(event -> event.isFakeRotate() ? event.target() : event)
                .toList();
    }
}
