package io.binlogrelay.server.downstream.dump;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.github.luben.zstd.Zstd;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.testing.Draft;
import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.Random;

/** Events that name their tables, for the shapes and faults that a real server cannot be made to write. */
final class TableEvents {
    static final String SECRET = "hush7q";

    /** Table ids. The first is shop.orders, and the second has the secret in its name and its rows. */
    static final int SHOWN = 1;

    static final int HIDDEN = 2;

    private TableEvents() {}

    /** With a catalog among its status variables, so that it is as long as a server's. */
    static Draft query(String database, String text) {
        byte[] name = database.getBytes(UTF_8);
        byte[] sql = text.getBytes(UTF_8);
        ByteBuffer body = buffer(13 + 27 + name.length + 1 + sql.length)
                .put(8, (byte) name.length)
                .putShort(11, (short) 27);
        body.position(13)
                .put((byte) 6)
                .put((byte) 25)
                .position(40)
                .put(name)
                .put((byte) 0)
                .put(sql);
        return new Draft(EventType.QUERY, 0, body.array());
    }

    static Draft begin() {
        return query("shop", "BEGIN");
    }

    static Draft map(int table) {
        byte[] names = ("\4shop\0\6" + (table == SHOWN ? "orders" : SECRET) + "\0").getBytes(UTF_8);
        return new Draft(
                EventType.TABLE_MAP,
                0,
                buffer(8 + names.length + 4).putInt(table).put(8, names).array());
    }

    /** Its content does not compress. */
    static Draft rows(int table, int bodyBytes, boolean endsStatement) {
        byte[] body = new byte[bodyBytes];
        new Random(bodyBytes + table).nextBytes(body);
        ByteBuffer.wrap(body)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt(table)
                .putShort((short) 0)
                .putShort((short) (endsStatement ? 1 : 0));
        if (table == HIDDEN) {
            System.arraycopy(SECRET.getBytes(UTF_8), 0, body, bodyBytes - SECRET.length(), SECRET.length());
        }
        return new Draft(EventType.WRITE_ROWS, 0, body);
    }

    static byte[] plain(Draft... events) {
        ByteArrayOutputStream plain = new ByteArrayOutputStream();
        Arrays.stream(events).forEach(event -> plain.writeBytes(event.endingAt(0, 1, Checksum.NONE)));
        return plain.toByteArray();
    }

    static Draft compressed(Draft... events) {
        byte[] plain = plain(events);
        return payload(Zstd.compress(plain), plain.length);
    }

    /** Its frame starts 26 bytes into the body, and the size of what that holds is at 6. */
    static Draft payload(byte[] frame, long plainBytes) {
        ByteBuffer body = buffer(26 + frame.length).put(new byte[] {2, 1, 0});
        body.put(new byte[] {3, 9, (byte) 0xfe}).putLong(plainBytes);
        body.put(new byte[] {1, 9, (byte) 0xfe}).putLong(frame.length);
        return new Draft(
                EventType.TRANSACTION_PAYLOAD, 0, body.put((byte) 0).put(frame).array());
    }

    /** @param event with a checksum */
    static byte[] unpack(byte[] event) {
        int plainBytes = ByteBuffer.wrap(event).order(ByteOrder.LITTLE_ENDIAN).getInt(19 + 6);
        return Zstd.decompress(Arrays.copyOfRange(event, 19 + 26, event.length - 4), plainBytes);
    }

    private static ByteBuffer buffer(int size) {
        return ByteBuffer.allocate(size).order(ByteOrder.LITTLE_ENDIAN);
    }
}
