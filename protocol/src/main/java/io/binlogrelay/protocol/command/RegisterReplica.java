package io.binlogrelay.protocol.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.Packet;
import io.netty.buffer.ByteBuf;

/**
 * COM_REGISTER_SLAVE: what a replica wants SHOW REPLICAS to say about it.
 *
 * <pre>
 * 15 | server id 4 | host, user, password (each length 1, bytes) | port 2 | rank 4 | source id 4
 * </pre>
 */
public record RegisterReplica(long serverId, String host, int port) {
    /** Above this, servers differ on whether the length is one byte or length-encoded. */
    private static final int MAX_HOST_BYTES = 250;

    public static RegisterReplica decode(Packet packet) {
        FieldReader in = packet.body();
        long serverId = in.u32();
        String host = in.lenencText();
        in.skip(in.lenenc());
        in.skip(in.lenenc());
        return new RegisterReplica(serverId, host, in.u16());
    }

    public void encode(ByteBuf out) {
        byte[] hostBytes = host.getBytes(UTF_8);
        int hostLength = Math.min(hostBytes.length, MAX_HOST_BYTES);
        out.writeByte(CommandCode.REGISTER_SLAVE).writeIntLE((int) serverId);
        out.writeByte(hostLength).writeBytes(hostBytes, 0, hostLength);
        out.writeZero(2).writeShortLE(port).writeZero(8);
    }
}
