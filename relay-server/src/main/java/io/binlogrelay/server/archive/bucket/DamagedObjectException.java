package io.binlogrelay.server.archive.bucket;

import java.io.IOException;

/** An object is missing, or has failed a check. */
public final class DamagedObjectException extends IOException {
    private final String key;

    /** @param problem goes on from the key, as in "is missing" */
    public DamagedObjectException(String key, String problem) {
        super("the archive's " + key + " " + problem);
        this.key = key;
    }

    public String key() {
        return key;
    }
}
