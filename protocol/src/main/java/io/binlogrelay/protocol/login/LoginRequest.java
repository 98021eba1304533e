package io.binlogrelay.protocol.login;

import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.Fields;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;

/**
 * The client's answer to the greeting: MySQL's HandshakeResponse41.
 *
 * <pre>
 * capabilities 4 | packet limit 4 | collation 1 | 00 x 23      alone, this asks for TLS
 * user, 00 | proof | [database, 00] | [plugin, 00] | [attributes] | [zstd level]
 * </pre>
 *
 * @param capabilities those that both sides have
 * @param database empty for none
 */
public record LoginRequest(
        int capabilities,
        int collation,
        String user,
        byte[] proof,
        String database,
        String plugin,
        Map<String, String> attributes) {
    private static final int HEAD_BYTES = 32;
    private static final int MAX_PACKET_BYTES = 1 << 30;
    private static final Set<String> PROGRAMS_THAT_IGNORE_INNER_IDS = Set.of("mysqld", "mysqlbinlog", "binlog-relay");
    private static final Set<String> LIBRARIES_THAT_IGNORE_INNER_IDS = Set.of("libmysql", "libmariadb");

    public static boolean asksForTls(Packet packet) {
        return packet.payload().length == HEAD_BYTES
                && Capabilities.has((int) packet.fields().u32(), Capabilities.SSL);
    }

    /** @param offered the greeting's capabilities */
    public static LoginRequest decode(Packet packet, int offered) {
        FieldReader in = packet.fields();
        int agreed = (int) in.u32() & offered;
        if (!Capabilities.has(agreed, Capabilities.PROTOCOL_41)) {
            throw new MalformedPacketException("the client does not speak protocol 4.1");
        }
        int collation = in.skip(4).u8();
        String user = in.skip(23).terminatedText();
        byte[] proof = in.bytes(Capabilities.has(agreed, Capabilities.LENENC_AUTH_DATA) ? in.lenenc() : in.u8());
        String database = Capabilities.has(agreed, Capabilities.CONNECT_WITH_DB) ? in.terminatedText() : "";
        String plugin =
                Capabilities.has(agreed, Capabilities.PLUGIN_AUTH) ? in.terminatedText() : AuthPlugin.NATIVE.wireName();
        Map<String, String> attributes = new LinkedHashMap<>();
        if (Capabilities.has(agreed, Capabilities.CONNECT_ATTRIBUTES) && in.remaining() > 0) {
            FieldReader pairs = new FieldReader(in.bytes(in.lenenc()));
            while (pairs.remaining() > 0) {
                attributes.put(pairs.lenencText(), pairs.lenencText());
            }
        }
        return new LoginRequest(agreed, collation, user, proof, database, plugin, attributes);
    }

    public void encodeTlsRequest(ByteBuf out) {
        out.writeIntLE(capabilities)
                .writeIntLE(MAX_PACKET_BYTES)
                .writeByte(collation)
                .writeZero(23);
    }

    public void encode(ByteBuf out) {
        encodeTlsRequest(out);
        Fields.writeTerminatedText(out, user);
        Fields.writeLenenc(out, proof.length); // Below 251, both forms of the length are one byte.
        out.writeBytes(proof);
        if (Capabilities.has(capabilities, Capabilities.CONNECT_WITH_DB)) {
            Fields.writeTerminatedText(out, database);
        }
        if (Capabilities.has(capabilities, Capabilities.PLUGIN_AUTH)) {
            Fields.writeTerminatedText(out, plugin);
        }
        if (Capabilities.has(capabilities, Capabilities.CONNECT_ATTRIBUTES)) {
            ByteBuf pairs = Unpooled.buffer();
            attributes.forEach((name, value) -> {
                Fields.writeLenencText(pairs, name);
                Fields.writeLenencText(pairs, value);
            });
            Fields.writeLenenc(out, pairs.readableBytes());
            out.writeBytes(pairs);
            pairs.release();
        }
        if (Capabilities.has(capabilities, Capabilities.ZSTD)) {
            out.writeByte(Compressor.ZSTD_LEVEL);
        }
    }

    /**
     * Whether the client is known not to look at the sequence ids of the packets inside a compressed frame. Others do,
     * such as go-mysql and Rust's mysql_common.
     */
    public boolean ignoresInnerSequenceIds() {
        return PROGRAMS_THAT_IGNORE_INNER_IDS.contains(attributes.getOrDefault("program_name", ""))
                || LIBRARIES_THAT_IGNORE_INNER_IDS.contains(attributes.getOrDefault("_client_name", ""));
    }
}
