package io.binlogrelay.it.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

/** An error that a server sent, to the raw client or through JDBC. */
public final class ServerException extends RuntimeException {
    private final int code;

    public ServerException(int code, String sqlState, String message) {
        super("ERROR %d (%s): %s".formatted(code, sqlState, message));
        this.code = code;
    }

    static ServerException decode(byte[] packet) {
        int code = Bytes.reader(packet).getShort(1) & 0xffff;
        boolean hasState = packet.length >= 9 && packet[3] == '#';
        int text = hasState ? 9 : 3;
        return new ServerException(
                code,
                hasState ? new String(packet, 4, 5, UTF_8) : "HY000",
                new String(packet, text, packet.length - text, UTF_8));
    }

    public int code() {
        return code;
    }
}
