package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import org.jspecify.annotations.Nullable;

/**
 * Recognises files that start like a binlog and are none that the relay reads, so that they are not called damaged.
 *
 * <pre>Format_description body: format 2 | server version 50 | created 4 | header length 1 | fixed length of each type 1</pre>
 */
final class ForeignFile {
    private static final int VERSION_AT = EventView.HEADER_BYTES + 2;
    private static final int VERSION_BYTES = 50;
    private static final int OWN_LENGTH_AT = VERSION_AT + VERSION_BYTES + 5 + EventType.FORMAT_DESCRIPTION - 1;
    private static final int FLAGS_AT = 17;
    private static final int IN_USE = 0x01;
    private static final int RELAY_LOG = 0x40;
    private static final int PERCONA_START_ENCRYPTION = 159;

    private ForeignFile() {}

    /** What kind of file starts with this event; null if it is MySQL's binlog, or if the event is damaged. */
    static @Nullable String startingWith(EventView first) {
        if (first.type() != EventType.FORMAT_DESCRIPTION || first.length() <= OWN_LENGTH_AT) {
            return null;
        }
        byte[] bytes = first.copy();
        bytes[FLAGS_AT] &= ~IN_USE;
        // Since 5.6 the event is longer than it says of its own type, by a checksum and the name of its algorithm.
        boolean beforeChecksums = first.length() == EventView.HEADER_BYTES + first.u8(OWN_LENGTH_AT);
        if (!beforeChecksums && !Checksum.CRC32.matches(bytes)) {
            return null;
        }
        String version = version(first);
        if (version.contains("MariaDB")) {
            return "the file was written by MariaDB (" + version + "), whose binlog and GTIDs are not supported";
        }
        if ((first.u8(FLAGS_AT) & RELAY_LOG) != 0) {
            return "the file is a replica's relay log, not a binlog. Use the binlog files of its source";
        }
        return beforeChecksums ? "the file was written by MySQL " + version + "; the relay needs 5.7 or later" : null;
    }

    /** Why a file has the given event where its Previous_gtids should be. */
    static String withoutPreviousGtids(EventView description, int secondType) {
        return secondType == PERCONA_START_ENCRYPTION
                ? "the file has Percona Server 5.7's binlog encryption, which is not supported"
                : "no Previous_gtids event follows the Format_description of MySQL " + version(description)
                        + "; the relay needs 5.7 or later";
    }

    private static String version(EventView description) {
        return description.text(VERSION_AT, VERSION_AT + VERSION_BYTES).replaceFirst("(?s)[^ -~].*", "");
    }
}
