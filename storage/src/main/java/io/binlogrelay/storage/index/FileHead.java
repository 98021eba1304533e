package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.gtid.GtidSet;

/**
 * The two events that open every file: Format_description and Previous_gtids.
 *
 * @param end the offset after both
 */
public record FileHead(FormatDescription description, GtidSet previousGtids, long end) {
    public Checksum checksum() {
        return description.checksum();
    }
}
