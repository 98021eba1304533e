package io.binlogrelay.server.archive.object;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.SegmentLink;
import org.jspecify.annotations.Nullable;

/**
 * What an object says of the bytes in it. Hashes are SHA-256 in lower-case hex, of the file from its magic number on.
 *
 * @param file the source's name
 * @param link as the writer's store has it
 * @param start the offset of the object's first byte in the file
 * @param head the hash of the file's Format_description, which tells files of one name apart
 * @param logged all GTIDs that the origin had logged by {@code end}
 * @param index null in a part; sealed
 */
public record Trailer(
        String origin,
        String file,
        SegmentLink link,
        long start,
        long end,
        String startHash,
        String endHash,
        String head,
        GtidSet logged,
        @Nullable FileIndex index) {}
