package io.binlogrelay.storage.lookup;

import java.io.IOException;

/** Nothing is wrong, but the answer takes a long read, and the caller has asked for a brief one. */
public final class LongReadException extends IOException {
    private static final long serialVersionUID = 1;

    public LongReadException(String transaction) {
        super("the long transaction at " + transaction + " has not been read yet");
    }
}
