package io.binlogrelay.protocol.testing;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.List;

/** Files that real servers wrote; the input.sql beside them says how. */
public final class RealBinlogs {
    public static final List<String> ALL = List.of(
            "8.4/binlog.000001", "8.4/binlog.000002", "8.4/binlog.000003", "5.7/binlog.000001", "5.7/binlog.000002");

    private RealBinlogs() {}

    public static byte[] bytes(String name) {
        try (InputStream in = RealBinlogs.class.getResourceAsStream("/binlogs/" + name)) {
            return in.readAllBytes();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public static List<byte[]> events(String name) {
        ByteBuffer file =
                ByteBuffer.wrap(bytes(name)).order(ByteOrder.LITTLE_ENDIAN).position(4);
        List<byte[]> events = new ArrayList<>();
        while (file.hasRemaining()) {
            byte[] event = new byte[file.getInt(file.position() + 9)];
            file.get(event);
            events.add(event);
        }
        return events;
    }
}
