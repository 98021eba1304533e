package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;

/**
 * The two events that open a file: Format_description and Previous_gtids. A server that dies or gives up while it starts
 * leaves a file without the second, and such a file holds no transaction.
 *
 * @param previousGtids all that the server logged before this file. The event may omit some of them: an index that
 *     comes from the store has those too, and one that comes straight from a scan has only what the event says
 * @param end the offset after both
 */
public record FileHead(FormatDescription description, GtidSet previousGtids, long end) {
    public Checksum checksum() {
        return description.checksum();
    }

    public boolean hasPreviousGtids() {
        return end > Position.FIRST_OFFSET + description.asStored().length;
    }
}
