package io.binlogrelay.server.archive.ship;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;

/**
 * Finds the earliest original commit time of a file while its blocks go by. The store has checked those bytes, so this only
 * hops from header to header, at a small part of the cost of a scan. For one thread.
 */
final class EarliestCommit {
    private long offset;
    private long nextEvent = Position.FIRST_OFFSET;
    private long micros = Long.MAX_VALUE;

    /** Takes the magic number, and then each whole block. No block ends inside a header or a GTID event. */
    void take(byte[] bytes, int from, int length) {
        long end = offset + length;
        while (nextEvent < end) {
            int at = from + (int) (nextEvent - offset);
            EventView header = new EventView(bytes, at, EventView.HEADER_BYTES);
            if (EventType.beginsTransaction(header.type())) {
                EventView gtid = new EventView(bytes, at, (int) Math.min(header.length(), end - nextEvent));
                micros = Math.min(micros, gtid.transactionHead().originalMicros());
            }
            nextEvent += header.length();
        }
        offset = end;
    }

    /** The largest number if there has been no transaction. */
    long micros() {
        return micros;
    }
}
