package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.lookup.Placement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class OffsetReadingsTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # asked | file size  | offsets
            500     | 500        | [500]
            500     | 4294967795 | [500]
            500     | 4294967796 | [500, 4294967796]
            500     | 9000000000 | [500, 4294967796, 8589935092]
            500     | 0          | [500]
            """)
    void aPositionHasOneReadingForEach4GiBOfTheFile(long asked, long fileSize, String offsets) {
        assertThat(Arrays.toString(OffsetReadings.offsets(asked, fileSize))).isEqualTo(offsets);
    }

    /** Each letter is what lies at one reading: a Boundary, an event of a Transaction, or the inside of an Event. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            B   | 500
            T   | 500
            BE  | 500
            EB  | 4294967796
            ET  | 4294967796
            EEB | 8589935092
            BB  | 1236: The requested position could mean f:500 or f:4294967796. A dump request holds only 32 bits of it; ask by GTID
            TB  | 1236: The requested position could mean f:500 or f:4294967796. A dump request holds only 32 bits of it; ask by GTID
            EBT | 1236: The requested position could mean f:4294967796 or f:8589935092. A dump request holds only 32 bits of it; ask by GTID
            E   | 1236: bogus data in log event; f:500 is inside an event. The nearest transaction starts are 400 before and 600 after it
            EE  | 1236: bogus data in log event; f:500 is inside an event. The nearest transaction starts are 400 before and 600 after it
            """)
    void onlyASingleReadingThatStartsAnEventIsServed(String places, String expected) {
        List<OffsetReadings.Reading> readings = new ArrayList<>();
        for (int i = 0; i < places.length(); i++) {
            long offset = 500 + i * Position.WRAP;
            Placement place = switch (places.charAt(i)) {
                case 'B' -> new Placement.Boundary();
                case 'T' ->
                    new Placement.InsideTransaction(offset - 100, offset + 100, null, false, true, true, List.of());
                default -> new Placement.InsideEvent(offset - 100, offset + 100, offset - 10);
            };
            readings.add(new OffsetReadings.Reading(offset, place));
        }

        OffsetReadings.Choice choice = OffsetReadings.choose("f", readings);

        assertThat(
                        choice instanceof OffsetReadings.Reading reading
                                ? Long.toString(reading.offset())
                                : Starts.describe((Refusal) choice))
                .isEqualTo(expected);
    }
}
