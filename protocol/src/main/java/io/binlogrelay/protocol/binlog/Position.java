package io.binlogrelay.protocol.binlog;

/** A place in a server's binlog. The offset has all 64 bits. */
public record Position(String file, long offset) {
    /** Where the first event of a file starts, after the magic number. */
    public static final int FIRST_OFFSET = 4;

    /** Event headers and COM_BINLOG_DUMP hold offsets modulo this. */
    public static final long WRAP = 1L << 32;

    @Override
    public String toString() {
        return file + ":" + offset;
    }
}
