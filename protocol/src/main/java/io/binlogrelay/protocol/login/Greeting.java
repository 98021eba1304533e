package io.binlogrelay.protocol.login;

import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.Fields;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.random.RandomGenerator;

/**
 * The server's first packet: MySQL's HandshakeV10.
 *
 * <pre>
 * 0a | version, 00 | connection id 4 | nonce 8, 00 | capabilities low 2 | collation 1 | status 2
 *    | capabilities high 2 | nonce length + 1 | 00 x 10 | rest of the nonce, 00 | plugin, 00
 * </pre>
 */
public record Greeting(
        String version, long connectionId, byte[] nonce, int capabilities, int collation, String plugin) {
    public static final int NONCE_BYTES = 20;

    private static final int PROTOCOL_VERSION = 10;
    private static final int NONCE_HEAD_BYTES = 8;

    /** @throws ServerErrorException if the server sent an error in its place */
    public static Greeting decode(Packet packet) {
        if (packet.type() == Packet.ERR) {
            throw new ServerErrorException(ServerError.decode(packet.payload()));
        }
        if (packet.type() != PROTOCOL_VERSION) {
            throw new MalformedPacketException("the first packet is not a MySQL greeting; check the port");
        }
        FieldReader in = packet.body();
        String version = in.terminatedText();
        long connectionId = in.u32();
        ByteBuffer nonce = ByteBuffer.allocate(NONCE_BYTES).put(in.bytes(NONCE_HEAD_BYTES));
        int capabilities = in.skip(1).u16();
        int collation = in.u8();
        capabilities |= in.skip(2).u16() << 16;
        int announcedBytes = in.u8();
        nonce.put(in.skip(10).bytes(nonce.remaining()));
        in.skip(Math.max(1, announcedBytes - NONCE_BYTES));
        return new Greeting(version, connectionId, nonce.array(), capabilities, collation, in.terminatedText());
    }

    public void encode(ByteBuf out) {
        out.writeByte(PROTOCOL_VERSION);
        Fields.writeTerminatedText(out, version);
        out.writeIntLE((int) connectionId)
                .writeBytes(nonce, 0, NONCE_HEAD_BYTES)
                .writeByte(0)
                .writeShortLE(capabilities)
                .writeByte(collation)
                .writeShortLE(ServerStatus.AUTOCOMMIT)
                .writeShortLE(capabilities >>> 16)
                .writeByte(NONCE_BYTES + 1)
                .writeZero(10)
                .writeBytes(nonce, NONCE_HEAD_BYTES, NONCE_BYTES - NONCE_HEAD_BYTES)
                .writeByte(0);
        Fields.writeTerminatedText(out, plugin);
    }

    /** Printable ASCII, because some clients read a nonce as text. */
    public static byte[] newNonce(RandomGenerator random) {
        byte[] nonce = new byte[NONCE_BYTES];
        random.nextBytes(nonce);
        for (int i = 0; i < nonce.length; i++) {
            nonce[i] = (byte) ('0' + (nonce[i] & 0x3f));
        }
        return nonce;
    }
}
