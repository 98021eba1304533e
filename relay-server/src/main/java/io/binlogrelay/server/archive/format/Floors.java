package io.binlogrelay.server.archive.format;

import java.util.List;

/** The floors in the bucket. Each names a file, and says that the origin's earlier files of that base have expired. */
public record Floors(List<FileKey> keys) {
    public static final Floors NONE = new Floors(List.of());

    /** The number of the oldest file that has not expired; 0 if none has. */
    public long of(String origin, String base) {
        return keys.stream()
                .filter(floor ->
                        floor.origin().equals(origin) && floor.file().base().equals(base))
                .mapToLong(floor -> floor.file().number())
                .max()
                .orElse(0);
    }

    public boolean hasExpired(String origin, KeyName file) {
        return file.number() < of(origin, file.base());
    }
}
