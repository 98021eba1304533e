package io.binlogrelay.protocol.gtid;

/** The identifier of one transaction. */
public record Gtid(GtidSource source, long number) {
    public Gtid {
        if (number < 1 || number == Long.MAX_VALUE) {
            throw new IllegalArgumentException("GTID number " + number + " is out of range");
        }
    }

    @Override
    public String toString() {
        return source + ":" + number;
    }
}
