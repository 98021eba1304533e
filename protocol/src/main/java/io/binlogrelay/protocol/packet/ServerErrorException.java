package io.binlogrelay.protocol.packet;

/** A refusal in MySQL's terms: one that a server sent, or one to send to a client. */
public final class ServerErrorException extends RuntimeException {
    private final ServerError error;

    public ServerErrorException(ServerError error) {
        super(error.toString());
        this.error = error;
    }

    public ServerError error() {
        return error;
    }
}
