package io.binlogrelay.it.wire;

/** A place in a binlog. */
public record Position(String file, long offset) {
    /** The first event of the first file of a new fixture server. */
    public static final Position FIRST = startOf("binlog.000001");

    public static Position startOf(String file) {
        return new Position(file, 4);
    }

    public Position plus(long bytes) {
        return new Position(file, offset + bytes);
    }

    @Override
    public String toString() {
        return file + ":" + offset;
    }
}
