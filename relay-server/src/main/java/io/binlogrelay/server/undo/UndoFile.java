package io.binlogrelay.server.undo;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.Fields;
import io.binlogrelay.server.history.BinlogFileWriter;
import io.binlogrelay.server.undo.RowSpool.Row;
import io.binlogrelay.server.undo.RowSpool.Shape;
import io.binlogrelay.storage.verify.Verifier;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Writes the spooled rows, last first and with their images swapped, as one transaction without a GTID.
 *
 * <p>Each rows event is a statement of its own, because mysqlbinlog prints a statement as one piece of SQL, which has to fit
 * into max_allowed_packet. Rows of two stored events never share one: in a table without a key, MySQL may not find a row that
 * the same event has changed before.
 */
final class UndoFile {
    private static final int EVENT_BYTES = 256 * 1024;
    private static final int TABLE_ID_BYTES = 6;

    private static final int STATEMENT_END = 0x01;

    /** Says that the rows are known to break no unique key, which nobody knows of the reversed ones. */
    private static final int RELAXED_UNIQUE_CHECKS = 0x04;

    private final BinlogFileWriter file;
    private final long seconds;
    private final long serverId;

    UndoFile(OutputStream out, FormatDescription description, Instant now, long serverId) throws IOException {
        this.file = new BinlogFileWriter(out, description, GtidSet.EMPTY);
        this.seconds = now.getEpochSecond();
        this.serverId = serverId;
    }

    void write(RowSpool spool, Verifier.Progress progress) throws IOException {
        // After a Format_description, a server takes what has no GTID event for anonymous, and with GTIDs on refuses
        // it.
        query("SET @@SESSION.GTID_NEXT = 'AUTOMATIC'");
        query("BEGIN");
        long total = spool.finish();
        for (long end = total; end > 0; ) {
            List<Row> rows = new ArrayList<>();
            long eventEnd = end;
            do {
                rows.add(spool.rowEndingAt(end));
                end = rows.get(rows.size() - 1).start();
            } while (!rows.get(rows.size() - 1).beganEvent() && eventEnd - end < EVENT_BYTES);
            statement(spool, rows);
            progress.advance("the rows", total - end, total);
        }
        query("COMMIT");
        file.flush();
    }

    private void query(String text) throws IOException {
        file.write(ArtificialEvents.query(seconds, serverId, text.getBytes(US_ASCII), 0, Checksum.NONE), new byte[0]);
    }

    private void statement(RowSpool spool, List<Row> rows) throws IOException {
        Shape shape = rows.get(0).shape();
        byte[] map = ByteBufUtil.getBytes(Unpooled.wrappedBuffer(shape.tableMap()));
        file.write(BinlogFileWriter.header(seconds, EventType.TABLE_MAP, serverId), map);
        List<InputStream> images = new ArrayList<>();
        long imageBytes = 0;
        for (Row row : rows) {
            images.add(spool.bytes(row.start() + row.firstBytes(), row.secondBytes()));
            images.add(spool.bytes(row.start(), row.firstBytes()));
            imageBytes += (long) row.firstBytes() + row.secondBytes();
        }
        file.write(rowsHead(shape, map), new SequenceInputStream(Collections.enumeration(images)), imageBytes);
    }

    /** All of a rows event before its images; {@code RowsReader} has the layout. */
    private byte[] rowsHead(Shape shape, byte[] map) {
        int type = switch (shape.operation()) {
            case INSERT -> EventType.DELETE_ROWS;
            case UPDATE -> EventType.UPDATE_ROWS;
            case DELETE -> EventType.WRITE_ROWS;
        };
        ByteBuf head = Unpooled.buffer()
                .writeBytes(BinlogFileWriter.header(seconds, type, serverId))
                .writeBytes(map, 0, TABLE_ID_BYTES)
                .writeShortLE((shape.flags() | STATEMENT_END) & ~RELAXED_UNIQUE_CHECKS)
                .writeShortLE(2);
        Fields.writeLenenc(head, shape.columns());
        int bitmapBytes = (shape.columns() + 7) / 8 * (shape.operation() == RowOperation.UPDATE ? 2 : 1);
        for (int i = 0; i < bitmapBytes; i++) {
            head.writeByte(0xff);
        }
        return ByteBufUtil.getBytes(head);
    }
}
