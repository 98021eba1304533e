package io.binlogrelay.protocol.packet;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;

/**
 * The content of an ERR packet.
 *
 * <pre>
 * ff | code 2 | '#', SQL state 5 (absent in place of a greeting) | message
 * </pre>
 */
public record ServerError(int code, String sqlState, String message) {
    /** The error that stops a replica for good. Never for a condition that may pass. */
    public static final int FATAL_BINLOG_ERROR = 1236;

    /** An error after which a replica tries again. */
    public static final int TOO_MANY_CONNECTIONS = 1040;

    /** The user or the password is wrong. */
    public static final int ACCESS_DENIED = 1045;

    /** Sent in place of the greeting to a host that has broken off max_connect_errors logins in a row. */
    public static final int HOST_BLOCKED = 1129;

    /** The account lacks a global privilege, such as REPLICATION CLIENT. */
    public static final int PRIVILEGE_MISSING = 1227;

    /** A client's own error: the account's authentication plugin is one that it lacks. */
    public static final int PLUGIN_UNSUPPORTED = 2059;

    private static final String GENERAL_STATE = "HY000";

    /** An error with MySQL's catch-all SQL state. */
    public static ServerError general(int code, String message) {
        return new ServerError(code, GENERAL_STATE, message);
    }

    public static ServerError tooManyConnections(String message) {
        return new ServerError(TOO_MANY_CONNECTIONS, "08004", message);
    }

    /** @param payload a whole ERR payload, from its {@code ff} */
    public static ServerError decode(byte[] payload) {
        FieldReader in = new FieldReader(payload).skip(1);
        int code = in.u16();
        String state = in.remaining() > 0 && in.peek() == '#' ? in.skip(1).text(5) : GENERAL_STATE;
        return new ServerError(code, state, in.restText());
    }

    /** Borrows {@code payload}, whose readable bytes are a whole ERR payload, and leaves its indexes alone. */
    public static ServerError decode(ByteBuf payload) {
        return decode(ByteBufUtil.getBytes(payload));
    }

    /** Appends the payload, with no packet header. */
    public void encode(ByteBuf out) {
        out.writeByte(Packet.ERR).writeShortLE(code).writeByte('#');
        out.writeCharSequence(sqlState + message, UTF_8);
    }

    /**
     * For an error sent in place of the greeting. It has no SQL state, which a client would print as part of the
     * message.
     */
    public void encodeAsGreeting(ByteBuf out) {
        out.writeByte(Packet.ERR).writeShortLE(code);
        out.writeCharSequence(message, UTF_8);
    }

    @Override
    public String toString() {
        return "error " + code + " (" + sqlState + "): " + message;
    }
}
