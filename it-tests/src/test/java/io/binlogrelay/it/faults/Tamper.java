package io.binlogrelay.it.faults;

import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Event;
import java.io.IOException;
import java.io.RandomAccessFile;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Path;
import java.util.function.Consumer;
import java.util.zip.CRC32;

/** Changes binlog files in place. */
public final class Tamper {
    private Tamper() {}

    public static void flipByte(Path file, long offset) throws IOException {
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.seek(offset);
            int old = out.read();
            out.seek(offset);
            out.write(old ^ 0x10);
        }
    }

    static void truncate(Path file, long size) throws IOException {
        try (RandomAccessFile out = new RandomAccessFile(file.toFile(), "rw")) {
            out.setLength(size);
        }
    }

    /** Edits a stored event and gives it a fitting checksum, so that only its meaning is wrong. */
    static void rewrite(Server server, Event event, Consumer<ByteBuffer> edit) throws IOException {
        ByteBuffer bytes = ByteBuffer.wrap(event.bytes().clone()).order(ByteOrder.LITTLE_ENDIAN);
        edit.accept(bytes);
        CRC32 crc = new CRC32();
        crc.update(bytes.array(), 0, bytes.capacity() - 4);
        bytes.putInt(bytes.capacity() - 4, (int) crc.getValue());
        try (RandomAccessFile out =
                new RandomAccessFile(server.binlog(event.file()).toFile(), "rw")) {
            out.seek(event.start().offset());
            out.write(bytes.array());
        }
    }
}
