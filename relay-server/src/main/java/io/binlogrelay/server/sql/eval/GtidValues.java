package io.binlogrelay.server.sql.eval;

import io.binlogrelay.protocol.gtid.GtidSet;

/** GTID sets in results. */
public final class GtidValues {
    private GtidValues() {}

    /** As MySQL shows a set: each uuid on a line of its own. */
    public static String text(GtidSet set) {
        return set.toString().replace(",", ",\n");
    }
}
