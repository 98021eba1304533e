package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import io.binlogrelay.storage.index.BinlogFault;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/** Picks the events that name GTIDs out of a one-shot dump, checks every checksum, and stores nothing. Writer thread only. */
abstract sealed class GtidReader implements DumpSink permits FirstTransaction, GtidSurvey, TransactionComparison {
    private static final int MAX_KEPT_BYTES = EventView.HEADER_BYTES + GtidSet.MAX_ENCODED_BYTES + 4;

    /** The CRC-32 of any bytes that end with their own. */
    private static final long SOUND_CRC = 0x2144_df1cL;

    private final boolean byGtidSet;
    private final ByteBuffer header = ByteBuffer.allocate(EventView.HEADER_BYTES);
    private final CRC32 crc = new CRC32();
    private Checksum checksum = Checksum.NONE;

    /** The current event, if it is one that names GTIDs. */
    private @Nullable ByteBuffer kept;

    private String file = "";
    private long offset;

    GtidReader(boolean byGtidSet) {
        this.byGtidSet = byGtidSet;
    }

    abstract void onTransaction(TransactionHead head) throws IOException;

    void onPreviousGtids(GtidSet previous) {}

    /** Gets the header of each event that names no GTIDs. */
    void onOtherEvent(EventView event) {}

    /** An event that names GTIDs is past the limit, and is left unread. */
    void onTooLarge() {}

    @Override
    public void onFile(Position start) {
        file = start.file();
        offset = start.offset();
    }

    @Override
    public void onDescription(FormatDescription description) throws IOException {
        checksum = description.checksum();
        offset += description.asStored().length;
    }

    @Override
    public final void onBytes(ByteBuffer bytes) {
        offset += bytes.remaining();
        crc.update(bytes.duplicate());
        while (header.hasRemaining() && bytes.hasRemaining()) {
            header.put(bytes.get());
            if (!header.hasRemaining()) {
                keepIfItNamesGtids(EventView.of(header.array()));
            }
        }
        if (kept != null) {
            kept.put(bytes);
        }
    }

    @Override
    public final void onEventEnd(boolean ackWanted) throws IOException {
        if (checksum == Checksum.CRC32 && crc.getValue() != SOUND_CRC) {
            throw fault("an event's checksum does not match its bytes");
        }
        try {
            if (kept != null) {
                read(EventView.of(kept.array()));
            } else if (!header.hasRemaining()) {
                onOtherEvent(EventView.of(header.array()));
            }
        } catch (MalformedBinlogException e) {
            throw fault(String.valueOf(e.getMessage()));
        }
        kept = null;
        header.clear();
        crc.reset();
    }

    /** How far the dump has got. A dump by GTID set skips events, so it has got further than this. */
    final Position reached() {
        return new Position(file, offset);
    }

    /** Where the event that has just ended starts. In a dump by GTID set only its own header says that. */
    final Position eventStart() {
        EventView event = EventView.of(header.array());
        return new Position(file, (byGtidSet ? event.logPos() : offset) - event.length());
    }

    private BinlogFault fault(String detail) {
        return new BinlogFault(file, eventStart().offset(), detail);
    }

    private void keepIfItNamesGtids(EventView event) {
        if (event.type() != EventType.PREVIOUS_GTIDS && !EventType.beginsTransaction(event.type())) {
            return;
        }
        if (event.length() > MAX_KEPT_BYTES) {
            onTooLarge();
        } else {
            kept = ByteBuffer.allocate((int) event.length()).put(header.array());
        }
    }

    private void read(EventView event) throws IOException {
        if (event.type() == EventType.PREVIOUS_GTIDS) {
            onPreviousGtids(event.previousGtids(checksum));
        } else {
            onTransaction(event.transactionHead());
        }
    }
}
