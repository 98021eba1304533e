package io.binlogrelay.protocol.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.FieldType;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.netty.buffer.ByteBuf;

/**
 * COM_QUERY.
 *
 * <pre>
 * 03 | sql
 * 03 | count | 01 | [null bitmap | 01 | (type 2, name)... | values] | sql      with QUERY_ATTRIBUTES
 * </pre>
 */
public record Query(String sql) {
    /** Where in the payload the statement's bytes begin. */
    public static int sqlOffset(Packet packet, int capabilities) {
        FieldReader in = packet.body();
        if (Capabilities.has(capabilities, Capabilities.QUERY_ATTRIBUTES)) {
            skipAttributes(in);
        }
        return in.offset();
    }

    public void encode(ByteBuf out, int capabilities) {
        out.writeByte(CommandCode.QUERY);
        if (Capabilities.has(capabilities, Capabilities.QUERY_ATTRIBUTES)) {
            out.writeByte(0).writeByte(1);
        }
        out.writeCharSequence(sql, UTF_8);
    }

    private static void skipAttributes(FieldReader in) {
        long count = in.lenenc();
        if (in.lenenc() != 1 || count < 0 || count > in.remaining()) {
            throw new MalformedPacketException("the query's attribute counts are impossible");
        }
        if (count == 0) {
            return;
        }
        byte[] nulls = in.bytes((count + 7) / 8);
        if (in.u8() != 1) {
            throw new MalformedPacketException("the query's attributes have no types");
        }
        byte[] types = new byte[(int) count];
        for (int i = 0; i < types.length; i++) {
            types[i] = (byte) in.u16();
            in.skip(in.lenenc());
        }
        for (int i = 0; i < types.length; i++) {
            if ((nulls[i / 8] & (1 << (i % 8))) == 0) {
                FieldType.skipValue(in, Byte.toUnsignedInt(types[i]));
            }
        }
    }
}
