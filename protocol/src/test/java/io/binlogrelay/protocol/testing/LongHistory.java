package io.binlogrelay.protocol.testing;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import java.util.UUID;

/** GTID sets of many server uuids, each with one transaction. */
public final class LongHistory {
    /** The most that the relay takes. Encoded, the count of uuids has 8 bytes, and a uuid with one interval has 40. */
    public static final int MAX_UUIDS = (GtidSet.MAX_ENCODED_BYTES - 8) / 40;

    private LongHistory() {}

    /** @param family the high half of every uuid; the low half counts from 0 */
    public static GtidSet of(int family, int uuids) {
        GtidSet.Builder set = new GtidSet.Builder();
        for (int i = 0; i < uuids; i++) {
            set.add(new GtidSource(new UUID(family, i), ""), 1, 2);
        }
        return set.build();
    }
}
