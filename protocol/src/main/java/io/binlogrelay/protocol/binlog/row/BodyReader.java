package io.binlogrelay.protocol.binlog.row;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/** Reads the body of a stream's current event from front to back, in place as far as its view goes. Not thread-safe. */
final class BodyReader {
    private static final int WINDOW_BYTES = 64 * 1024;

    private final EventStream events;
    private byte[] window;
    private int at;
    private int end;

    /** Of the body, how much lies beyond the window. */
    private long beyond;

    private @Nullable InputStream rest;

    /** @param from an offset in the view */
    BodyReader(EventStream events, EventView event, int from) {
        int bodyEnd = event.bodyEnd(events.checksum());
        int inView = Math.min(bodyEnd, event.available());
        if (from > inView) {
            throw tooShort();
        }
        this.events = events;
        this.window = event.bytes();
        this.at = event.start() + from;
        this.end = event.start() + inView;
        this.beyond = (long) bodyEnd - inView;
    }

    long left() {
        return beyond + end - at;
    }

    int u8() throws IOException {
        if (at == end) {
            refill();
        }
        return Byte.toUnsignedInt(window[at++]);
    }

    /** Little-endian. */
    long unsigned(int bytes) throws IOException {
        long value = 0;
        for (int i = 0; i < bytes; i++) {
            value |= (long) u8() << (8 * i);
        }
        return value;
    }

    /** A packed integer that counts something, and so is no larger than {@code max}. */
    int count(long max) throws IOException {
        int first = u8();
        long value = first < 0xfb ? first : unsigned(first == 0xfc ? 2 : first == 0xfd ? 3 : 8);
        if (value < 0 || value > max) {
            throw new MalformedBinlogException("an event states an impossible count");
        }
        return (int) value;
    }

    void read(byte[] into, int count) throws IOException {
        for (int i = 0; i < count; i++) {
            into[i] = (byte) u8();
        }
    }

    /** @param out null to pass over the bytes */
    void copy(long count, @Nullable OutputStream out) throws IOException {
        if (count > left()) {
            throw tooShort();
        }
        for (long left = count; left > 0; ) {
            if (at == end) {
                refill();
            }
            int some = (int) Math.min(left, end - at);
            if (out != null) {
                out.write(window, at, some);
            }
            at += some;
            left -= some;
        }
    }

    private void refill() throws IOException {
        if (beyond == 0) {
            throw tooShort();
        }
        if (rest == null) {
            rest = events.rest();
            window = new byte[WINDOW_BYTES];
        }
        at = 0;
        end = rest.readNBytes(window, 0, (int) Math.min(WINDOW_BYTES, beyond));
        beyond -= end;
        if (end == 0) {
            throw tooShort();
        }
    }

    private static MalformedBinlogException tooShort() {
        return new MalformedBinlogException("an event is too short for its columns");
    }
}
