package io.binlogrelay.server.access;

/**
 * What an account may read of the binlog.
 *
 * @param dump false if it may read no events at all
 */
public record Access(boolean dump, TableFilter filter) {
    public static final Access EVERYTHING = new Access(true, TableFilter.NONE);

    /** Whether a reload from {@code earlier} to this is sure to take nothing away. */
    public boolean covers(Access earlier) {
        return !earlier.dump || (dump && filter.covers(earlier.filter));
    }
}
