package io.binlogrelay.protocol.packet;

/** The peer sent bytes that are not MySQL's protocol, or more of them than the limit. */
public class MalformedPacketException extends RuntimeException {
    public MalformedPacketException(String message) {
        super(message);
    }
}
