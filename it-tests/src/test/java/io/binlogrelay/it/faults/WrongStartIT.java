package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.FieldSource;

/** Incident 4: starts that are wrong in every {@code mid_transaction} mode. {@link AlignmentIT} has the rest. */
class WrongStartIT {
    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final String KEPT = "binlog.000002";

    static final List<Named<Relay>> RELAYS = Stream.of("auto", "rewind", "refuse")
            .map(mode -> Named.of(
                    mode, LAB.relay(SOURCE).set("mid_transaction", mode).set("source.heartbeat_period", "200ms")))
            .toList();

    /** Transactions 1 to 4 are purged from the relays, 5 and 6 are in a closed file, and 7 and 8 in the open one. */
    @BeforeAll
    static void writeAndPurge() {
        RELAYS.forEach(relay -> relay.getPayload().launch());
        RowWriter.write(SOURCE, 2);
        for (int i = 0; i < 2; i++) {
            SOURCE.rotate();
            RowWriter.write(SOURCE, 2);
        }
        for (Named<Relay> relay : RELAYS) {
            relay.getPayload().awaitReady().awaitCaughtUp(SOURCE);
            relay.getPayload().exec("PURGE BINARY LOGS TO '" + KEPT + "'");
        }
        SOURCE.exec("PURGE BINARY LOGS TO '" + KEPT + "'");
    }

    @ParameterizedTest(autoCloseArguments = false)
    @FieldSource("RELAYS")
    void aBoundaryIsServedAsByTheSource(Relay relay) {
        List<Position> starts = new ArrayList<>(List.of(Position.startOf(KEPT), SOURCE.position()));
        served(SOURCE).forEach(transaction -> starts.addAll(List.of(transaction.start(), transaction.end())));

        for (Position start : starts) {
            assertThat(onTheWire(relay, Dump.from(start)))
                    .as("from " + start)
                    .isEqualTo(onTheWire(SOURCE, Dump.from(start)));
        }
    }

    @ParameterizedTest(autoCloseArguments = false)
    @FieldSource("RELAYS")
    void insideAnEventIsRefusedWithTheNearestTransactionStarts(Relay relay) {
        Transaction transaction = served(SOURCE).get(0);

        for (Event event : transaction.events()) {
            for (Position inside : List.of(event.start().plus(1), event.end().plus(-1))) {
                assertThat(refusal(relay, Dump.from(inside)))
                        .contains("%d before and %d after"
                                .formatted(
                                        transaction.start().offset(),
                                        transaction.end().offset()));
            }
        }
        assertThat(refusal(relay, Dump.from(new Position(KEPT, 3)))).contains("position < 4");
    }

    @ParameterizedTest(autoCloseArguments = false)
    @FieldSource("RELAYS")
    void pastTheEndIsRefusedOnceTheSourceHasConfirmedItsEnd(Relay relay) {
        long parked = counter(relay, "parked_dumps");

        assertThat(refusal(relay, Dump.from(new Position(KEPT, 1_000_000)))).contains("position > file size");
        assertThat(counter(relay, "parked_dumps"))
                .as("a closed file cannot grow")
                .isEqualTo(parked);

        assertThat(refusal(relay, Dump.from(SOURCE.position().plus(1)))).contains("position > file size");
        assertThat(refusal(relay, Dump.from(Position.startOf("binlog.000009"))))
                .contains("Could not find first log file name", "newest file is binlog.000003");
        assertThat(counter(relay, "parked_dumps")).isEqualTo(parked + 2);
    }

    @ParameterizedTest(autoCloseArguments = false)
    @FieldSource("RELAYS")
    void purgedIsRefusedWithWhatIsMissing(Relay relay) {
        assertThat(refusal(relay, Dump.from(Position.FIRST)))
                .contains("Could not find first log file name in binary log index file", KEPT);
        assertThat(refusal(relay, Dump.excluding(SOURCE.uuid() + ":1-2")))
                .contains("the source purged required binary logs")
                .contains("the missing transactions are '" + SOURCE.uuid() + ":3-4'");
    }

    @ParameterizedTest(autoCloseArguments = false)
    @FieldSource("RELAYS")
    void moreGtidsThanTheSourceIsRefused(Relay relay) {
        assertThat(refusal(relay, Dump.excluding(SOURCE.uuid() + ":1-10")))
                .contains("Replica has more GTIDs than the source has", SOURCE.uuid() + ":9-10");
    }

    @ParameterizedTest(autoCloseArguments = false)
    @FieldSource("RELAYS")
    void extraGtidsOfOtherServersNeverPark(Relay relay) {
        long parked = counter(relay, "parked_dumps");

        DumpResult result =
                DumpClient.fetch(relay.port(), Dump.excluding(SOURCE.uuid() + ":1-5:7," + new UUID(1, 1) + ":1-9"));

        assertThat(result.transactions())
                .extracting(Transaction::gtid)
                .containsExactly(SOURCE.uuid() + ":6", SOURCE.uuid() + ":8");
        assertThat(counter(relay, "parked_dumps")).isEqualTo(parked);
    }

    private static String refusal(Relay relay, Dump request) {
        DumpResult result = DumpClient.fetch(relay.port(), request.blocking());
        assertThat(result.errorCode()).isEqualTo(1236);
        assertThat(result.events()).isEmpty();
        return result.errorMessage();
    }

    /** A fake Rotate carries its sender's server id, so only its target is compared. */
    private static List<Object> onTheWire(Server server, Dump request) {
        DumpResult result = DumpClient.fetch(server.port(), request);
        assertThat(result.errorMessage()).isEmpty();
        return result.events().stream()
                .<Object>map(event -> event.isFakeRotate() ? event.target() : event)
                .toList();
    }
}
