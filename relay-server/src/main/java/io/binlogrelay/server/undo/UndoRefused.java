package io.binlogrelay.server.undo;

import java.io.IOException;

/** The transaction cannot be reversed exactly. The message is for the operator. */
public final class UndoRefused extends IOException {
    private static final long serialVersionUID = 1;

    static final String RESTORE = "Restore a backup and use export";

    UndoRefused(String message) {
        super(message);
    }
}
