package io.binlogrelay.server.export;

import java.io.IOException;

/** The store cannot give what was asked for. The message is for the operator. */
public final class ExportRefused extends IOException {
    public ExportRefused(String message) {
        super(message);
    }
}
