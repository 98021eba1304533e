package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.lookup.Placement;
import java.util.List;
import java.util.stream.LongStream;

/**
 * Decides which offset a request means. COM_BINLOG_DUMP holds only the low 32 bits of it, so in a file above 4 GiB it
 * has several readings, 4 GiB apart. The request is served if exactly one of them is the start of an event.
 */
final class OffsetReadings {
    sealed interface Choice permits Reading, Refusal {}

    record Reading(long offset, Placement place) implements Choice {
        boolean startsEvent() {
            return !(place instanceof Placement.InsideEvent);
        }
    }

    private OffsetReadings() {}

    /** The offsets that a request could mean, lowest first. */
    static long[] offsets(long asked, long fileSize) {
        return LongStream.iterate(
                        asked, offset -> offset == asked || offset <= fileSize, offset -> offset + Position.WRAP)
                .toArray();
    }

    /** @param readings lowest first, and at least one */
    static Choice choose(String file, List<Reading> readings) {
        List<Reading> fitting = readings.stream().filter(Reading::startsEvent).toList();
        if (fitting.isEmpty()) {
            Reading lowest = readings.get(0);
            return Refusal.insideEvent(new Position(file, lowest.offset()), (Placement.InsideEvent) lowest.place());
        }
        return fitting.size() == 1
                ? fitting.get(0)
                : Refusal.ambiguous(
                        new Position(file, fitting.get(0).offset()),
                        new Position(file, fitting.get(1).offset()),
                        "A dump request holds only 32 bits of it; ask by GTID");
    }
}
