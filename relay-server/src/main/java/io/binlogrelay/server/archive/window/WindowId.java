package io.binlogrelay.server.archive.window;

/** An aligned range of a decrypted object. Objects never change, so the key is enough to tell which. */
record WindowId(String key, long number) {
    /** A multiple of age's chunk, so that no chunk is fetched for two windows. */
    static final int BYTES = 4 << 20;

    long start() {
        return number * BYTES;
    }
}
