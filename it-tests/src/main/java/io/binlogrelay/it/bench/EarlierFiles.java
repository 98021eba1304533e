package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.zip.CRC32;
import java.util.zip.CRC32C;

/**
 * Gives a stopped relay more closed files, as docs/store-format.md describes them. Copying thousands from a source would
 * take minutes of fsync.
 */
final class EarlierFiles {
    private static final int CRC_BYTES = 4;

    /** A Rotate event's header and offset. */
    private static final int BEFORE_NAME_BYTES = 19 + 8;

    private EarlierFiles() {}

    /** Puts copies before the oldest stored file, which has that number and no transaction. Their indexes are empty. */
    static void add(Relay relay, int oldest, int count) {
        Unchecked.run(() -> {
            byte[] model = Files.readAllBytes(relay.binlog(name(oldest)));
            long begun = Files.getLastModifiedTime(relay.binlog(name(oldest))).toMillis() / 1000;
            for (int number = oldest - count; number <= oldest; number++) {
                Path file = relay.binlog(name(number));
                boolean first = number == oldest - count;
                String link = "begun=%d\nprevious_file=%s\nprevious_size=%d\nseries=0\n"
                        .formatted(begun, first ? "" : name(number - 1), first ? 0 : model.length);
                Files.writeString(Path.of(file + ".link"), sealed(link));
                if (number < oldest) {
                    Files.write(file, rotatingTo(model, name(number + 1)));
                    Files.createFile(Path.of(file + ".idx"));
                }
            }
        });
    }

    private static String name(int number) {
        return "binlog.%06d".formatted(number);
    }

    private static byte[] rotatingTo(byte[] model, String next) {
        int nameAt = model.length - CRC_BYTES - next.length();
        ByteBuffer file = ByteBuffer.wrap(model.clone()).order(ByteOrder.LITTLE_ENDIAN);
        file.position(nameAt).put(next.getBytes(US_ASCII));
        CRC32 crc = new CRC32();
        crc.update(file.array(), nameAt - BEFORE_NAME_BYTES, BEFORE_NAME_BYTES + next.length());
        return file.putInt((int) crc.getValue()).array();
    }

    private static String sealed(String text) {
        CRC32C crc = new CRC32C();
        crc.update(text.getBytes(US_ASCII));
        return "# crc32c %08x\n".formatted(crc.getValue()) + text;
    }
}
