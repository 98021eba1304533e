package io.binlogrelay.protocol.binlog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.TransactionTracker.Role;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.RealBinlogs;
import java.util.Arrays;
import java.util.List;
import java.util.StringJoiner;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class TransactionTrackerTest {
    /** The ends are those that SHOW BINLOG EVENTS listed. */
    @ParameterizedTest
    @CsvSource({
        "8.4/binlog.000001, 334 561 750 1027 1668 1979 2427 2649 3030 3195 3576 3743 4124 4615 4864 5284 5573",
        "8.4/binlog.000002, 544",
        "8.4/binlog.000003, 571",
        "5.7/binlog.000001, 304 497 680 933 1375 1932 2149 2361"
    })
    void findsTheEndOfEveryKindThatARealServerWrites(String file, String ends) {
        List<byte[]> events = RealBinlogs.events(file);
        Checksum checksum = new FormatDescription(events.get(0)).checksum();
        TransactionTracker tracker = new TransactionTracker();
        StringJoiner found = new StringJoiner(" ");

        for (byte[] event : events) {
            if (tracker.accept(EventView.of(event), checksum) == Role.ENDS) {
                found.add(Long.toString(EventView.of(event).logPos()));
            }
        }

        assertThat(found).hasToString(ends);
        assertThat(tracker.inTransaction()).isFalse();
    }

    /** Numbers are event types, with {@code i} if flagged ignorable; the rest are queries. */
    @ParameterizedTest
    @ValueSource(
            strings = {
                "33;5;13;14;CREATE TABLE t",
                "33;BEGIN;17;9;18;16",
                "33;BEGIN;19;39;16",
                "33;BEGIN;37;COMMIT",
                "33;begin;SAVEPOINT a;rollback to `a`;rollback",
                "33;BEGIN;COMMITTED;BEGIN_X;COMMIT",
                "33;BEGINNING",
                "33;XA START 'x';19;30;XA END 'x';XA ROLLBACK 'x'",
                "34;BEGIN;19;26",
                "42;i99;BEGIN;99;16"
            })
    void endsOnlyAtTheLastEvent(String events) {
        for (Checksum checksum : Checksum.values()) {
            List<Role> roles = roles(events, checksum);

            assertThat(roles).startsWith(Role.BEGINS).endsWith(Role.ENDS);
            assertThat(roles.subList(1, roles.size() - 1)).allMatch(Role.INSIDE::equals);
        }
    }

    @Test
    void leavesFileFramesAndIgnorableEventsOutside() {
        assertThat(roles("15;35;i99;26;3;4", Checksum.CRC32)).containsOnly(Role.OUTSIDE);
    }

    @ParameterizedTest
    @CsvSource({
        "33;33, a GTID event stands inside",
        "33;BEGIN;19;42, a GTID event stands inside",
        "33;BEGIN;4, type 4 stands inside",
        "33;3, type 3 stands inside",
        "33;BEGIN;15, type 15 stands inside",
        "33;BEGIN;BEGIN, a second BEGIN",
        "33;BEGIN;XA START 'x', a second BEGIN",
        "33;19, no BEGIN before it",
        "33;16, no BEGIN before it",
        "BEGIN, no GTID event before it",
        "33;DROP TABLE t;30, no GTID event before it",
        "33;BEGIN;16;16, no GTID event before it",
        "i29, no GTID event before it",
        "i2, no GTID event before it",
        "33;i30, no BEGIN before it",
        "99, no GTID event before it"
    })
    void refusesWhatBreaksTheGrammar(String events, String message) {
        assertThatThrownBy(() -> roles(events, Checksum.CRC32))
                .isInstanceOf(MalformedBinlogException.class)
                .hasMessageContaining(message);
    }

    @ParameterizedTest
    @CsvSource({"33;XA START 'x';19;30, true", "33;14, true", "33;BEGIN;19;30, false", "33;XA START 'x';38, false"})
    void knowsWhichOpenTransactionsRecoveryMayKeep(String events, boolean kept) {
        TransactionTracker tracker = new TransactionTracker();
        roles(tracker, events, Checksum.CRC32);
        assertThat(tracker.mayOutlastCrash()).isEqualTo(kept);
    }

    private static List<Role> roles(String events, Checksum checksum) {
        return roles(new TransactionTracker(), events, checksum);
    }

    private static List<Role> roles(TransactionTracker tracker, String events, Checksum checksum) {
        return Arrays.stream(events.split(";"))
                .map(word -> word.matches("i?\\d+")
                        ? Draft.of(Integer.parseInt(word.replace("i", "")), 60)
                                .withFlags(word.startsWith("i") ? 0x80 : 0)
                        : Draft.query(word))
                .map(draft -> tracker.accept(EventView.of(draft.at(4, 1, checksum)), checksum))
                .toList();
    }
}
