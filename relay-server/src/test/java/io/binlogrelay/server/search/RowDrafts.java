package io.binlogrelay.server.search;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.Zstd;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.changes.Operation;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** Events of tables with one LONGBLOB column, encoded apart from the code under test. */
public final class RowDrafts {
    public static final long START_MICROS = (Draft.TIME - 100_000) * 1_000_000;

    private RowDrafts() {}

    /** One statement: the Table_map and the rows. An update has two images for each row. */
    public static List<Draft> rows(String table, Operation operation, int rows, int valueBytes) {
        int images = operation == Operation.UPDATE ? 2 : 1;
        ByteBuffer body = buffer(11 + images + rows * images * (5 + valueBytes));
        body.putInt(7)
                .putShort((short) 0)
                .putShort((short) 1)
                .putShort((short) 2)
                .put((byte) 1);
        for (int i = 0; i < images; i++) {
            body.put((byte) 1);
        }
        while (body.hasRemaining()) {
            body.put((byte) 0).putInt(valueBytes).position(body.position() + valueBytes);
        }
        return List.of(map(table, 252), new Draft(EventType.WRITE_ROWS + operation.ordinal(), 0, body.array()));
    }

    /** Every table has the same id, as tables may after a restart or FLUSH TABLES. */
    public static Draft map(String table, int columnType) {
        ByteBuffer body = buffer(600).putInt(7).putInt(0);
        for (String part : table.split("\\.", 2)) {
            body.put((byte) part.getBytes(UTF_8).length)
                    .put(part.getBytes(UTF_8))
                    .put((byte) 0);
        }
        body.put(new byte[] {1, (byte) columnType, 1, 4, 1});
        return new Draft(EventType.TABLE_MAP, 0, Arrays.copyOf(body.array(), body.position()));
    }

    /** The statements between BEGIN and Xid. */
    @SafeVarargs
    public static List<Draft> transaction(List<Draft>... statements) {
        List<Draft> events = new ArrayList<>(List.of(Draft.query("BEGIN")));
        for (List<Draft> statement : statements) {
            events.addAll(statement);
        }
        events.add(Draft.xid());
        return events;
    }

    public static List<Draft> statement(String text) {
        return List.of(Draft.query(text));
    }

    public static List<Draft> compressed(List<Draft> events) {
        ByteArrayOutputStream plain = new ByteArrayOutputStream();
        events.forEach(event -> plain.writeBytes(event.endingAt(0, 1, Checksum.NONE)));
        byte[] frame = Zstd.compress(plain.toByteArray());
        ByteBuffer body = buffer(26 + frame.length).put(new byte[] {2, 1, 0});
        body.put(new byte[] {3, 9, (byte) 0xfe}).putLong(plain.size());
        body.put(new byte[] {1, 9, (byte) 0xfe}).putLong(frame.length);
        return List.of(new Draft(
                EventType.TRANSACTION_PAYLOAD, 0, body.put((byte) 0).put(frame).array()));
    }

    /** @param second counted from {@link #START_MICROS} */
    public static ModelFile.Placed commit(ModelLog log, long second, List<Draft> body) {
        Gtid gtid = log.nextGtid("");
        List<Draft> events = new ArrayList<>(body);
        events.add(0, Draft.gtid(gtid, START_MICROS + second * 1_000_000));
        return log.commit(new ModelTransaction(gtid, events));
    }

    public static Instant time(long second) {
        return Instant.ofEpochSecond(START_MICROS / 1_000_000 + second);
    }

    /** Enough inserts into shop.filler for so many spans of the summary. */
    public static void fill(ModelLog log, int spans) {
        for (int i = 0; i < spans * 6; i++) {
            commit(log, 0, transaction(rows("shop.filler", Operation.INSERT, 1, 100_000)));
        }
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
