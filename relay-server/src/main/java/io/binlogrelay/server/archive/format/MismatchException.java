package io.binlogrelay.server.archive.format;

import java.io.IOException;

/** The bucket and the store do not fit each other, and only an admin can say which is right. The message names both. */
public final class MismatchException extends IOException {
    public MismatchException(String message) {
        super(message);
    }
}
