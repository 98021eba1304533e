package io.binlogrelay.server.client;

import java.io.IOException;

/** A server accepted the connection, but the login did not end in time. The server may well be alive. */
public final class LoginStalledException extends IOException {
    public LoginStalledException(String message) {
        super(message);
    }
}
