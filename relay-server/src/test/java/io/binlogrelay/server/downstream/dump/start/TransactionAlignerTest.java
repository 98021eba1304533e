package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.storage.lookup.Placement;
import java.util.List;
import java.util.UUID;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The table under "Inside a transaction" in docs/guarantees.md. */
class TransactionAlignerTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # mode | replica | GTID  | at Xid | only rows | change before | answer
            AUTO   | true    | true  | false  | true      | true          | ServeFromThere
            AUTO   | true    | true  | false  | false     | true          | ServeFromThere
            AUTO   | true    | true  | false  | false     | false         | ServeFromThere
            AUTO   | true    | true  | true   | true      | true          | TakeBack
            AUTO   | true    | true  | true   | false     | true          | TakeBack
            AUTO   | true    | false | false  | true      | true          | TakeBack
            AUTO   | true    | false | true   | true      | true          | TakeBack
            AUTO   | true    | false | false  | false     | false         | TakeBack
            AUTO   | true    | false | false  | false     | true          | Refusal
            AUTO   | true    | false | true   | false     | true          | Refusal
            AUTO   | false   | true  | false  | true      | true          | ResendTableMaps
            AUTO   | false   | true  | true   | true      | true          | ResendTableMaps
            AUTO   | false   | false | false  | false     | true          | ResendTableMaps
            REWIND | true    | true  | false  | true      | true          | TakeBack
            REWIND | true    | true  | false  | false     | false         | TakeBack
            REWIND | true    | true  | false  | false     | true          | ServeFromThere
            REWIND | true    | true  | true   | false     | true          | TakeBack
            REWIND | true    | false | false  | true      | true          | TakeBack
            REWIND | true    | false | false  | false     | true          | Refusal
            REWIND | false   | true  | false  | true      | true          | ResendTableMaps
            REFUSE | true    | true  | false  | true      | false         | Refusal
            REFUSE | true    | false | true   | true      | true          | Refusal
            REFUSE | false   | true  | false  | true      | true          | Refusal
            """)
    void answersAsDocumented(
            RelayConfig.MidTransaction mode,
            boolean replica,
            boolean hasGtid,
            boolean atXid,
            boolean onlyRows,
            boolean changeBefore,
            String answer) {
        Gtid gtid = hasGtid ? new Gtid(new GtidSource(UUID.fromString(Starts.A), ""), 5) : null;
        var inside = new Placement.InsideTransaction(200, 900, gtid, atXid, onlyRows, changeBefore, List.of());

        var alignment = TransactionAligner.align(mode, replica, new Position("binlog.000001", 500), inside);

        assertThat(alignment.getClass().getSimpleName()).isEqualTo(answer);
        if (alignment instanceof Refusal refusal) {
            assertThat(Starts.describe(refusal))
                    .startsWith("1236: binlog.000001:500 is inside transaction " + (hasGtid ? "A:5" : "ANONYMOUS"))
                    .endsWith("That transaction starts at 200, and the next at 900");
        }
    }
}
