package io.binlogrelay.it.wire;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** Reads a plain binlog file that fits in memory, checking lengths, checksums and offsets. */
public final class BinlogFile {
    private static final int MAGIC = 0x6e6962fe;

    private BinlogFile() {}

    public static List<Event> events(Path file) {
        ByteBuffer in;
        try {
            in = Bytes.reader(Files.readAllBytes(file));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        if (in.getInt() != MAGIC) {
            throw new AssertionError(file + " is not a plain binlog file");
        }
        EventDecoder decoder = new EventDecoder(file.getFileName().toString(), false);
        List<Event> events = new ArrayList<>();
        while (in.hasRemaining()) {
            int length = in.remaining() < Event.HEADER_BYTES ? 0 : in.getInt(in.position() + 9);
            if (length < Event.HEADER_BYTES || length > in.remaining()) {
                throw new AssertionError(file + " has no whole event at " + in.position());
            }
            Event event = decoder.decode(Bytes.read(in, length)).verified();
            if (event.logPos() != in.position()) {
                throw new AssertionError(event + " really ends at " + in.position());
            }
            events.add(event);
        }
        return events;
    }

    public static List<Transaction> transactions(Path file) {
        return Transaction.split(events(file));
    }
}
