package io.binlogrelay.protocol.binlog;

import java.io.IOException;
import java.io.InputStream;

/** A stream whose length is known from the start, as that of any part of an event is. */
public abstract class CountedBytes extends InputStream {
    private long left;

    protected CountedBytes(long length) {
        left = length;
    }

    /** Gives at least one of the next bytes, and returns how many. It is never asked for more than are left. */
    protected abstract int fill(byte[] into, int at, int count) throws IOException;

    protected final long left() {
        return left;
    }

    @Override
    public final int read(byte[] into, int at, int count) throws IOException {
        if (count == 0 || left == 0) {
            return count == 0 ? 0 : -1;
        }
        int filled = fill(into, at, (int) Math.min(count, left));
        if (filled <= 0) {
            throw new IllegalStateException("a stream ended " + left + " bytes early");
        }
        left -= filled;
        return filled;
    }

    @Override
    public final int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }
}
