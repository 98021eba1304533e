package io.binlogrelay.storage.segment;

import org.jspecify.annotations.Nullable;

/**
 * A closed file that is older than the local ones.
 *
 * @param link null if it is not known
 * @param sizeBytes 0 if it is not known
 * @param place not {@link Place#LOCAL}
 */
public record ArchivedFile(
        Generation generation, String name, @Nullable SegmentLink link, long sizeBytes, Place place) {}
