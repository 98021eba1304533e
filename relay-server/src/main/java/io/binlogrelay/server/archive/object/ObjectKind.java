package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;

/** How an object is made, which the end of its key says. */
record ObjectKind(boolean compressed, boolean encrypted) {
    private static final String ZSTD = ".zst";
    private static final String PLAIN = ".binlog";
    private static final String TRAILER = ".trailer";
    private static final String AGE = ".age";

    static ObjectKind of(String key) throws DamagedObjectException {
        boolean encrypted = isEncrypted(key);
        ObjectKind kind = new ObjectKind(key.endsWith(encrypted ? ZSTD + AGE : ZSTD), encrypted);
        if (!key.endsWith(kind.key(""))) {
            throw new DamagedObjectException(key, "is named neither " + ZSTD + " nor " + PLAIN);
        }
        return kind;
    }

    static boolean isTrailer(String key) {
        return key.endsWith(TRAILER) || key.endsWith(TRAILER + AGE);
    }

    static boolean isEncrypted(String key) {
        return key.endsWith(AGE);
    }

    String key(String stem) {
        return stem + (compressed ? ZSTD : PLAIN) + (encrypted ? AGE : "");
    }

    /** The sibling that holds the trailer of the uncompressed object with that key. */
    String trailerKey(String key) {
        return key.substring(0, key.length() - key("").length()) + TRAILER + (encrypted ? AGE : "");
    }
}
