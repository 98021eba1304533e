package io.binlogrelay.protocol.login;

import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.Fields;
import io.binlogrelay.protocol.packet.Packet;
import io.netty.buffer.ByteBuf;

/** AuthSwitchRequest, the server's demand to use another plugin: {@code fe | plugin, 00 | nonce, 00}. */
public record AuthSwitch(String plugin, byte[] nonce) {
    public static AuthSwitch decode(Packet packet) {
        FieldReader in = packet.body();
        return new AuthSwitch(in.terminatedText(), in.bytes(Math.min(in.remaining(), Greeting.NONCE_BYTES)));
    }

    public void encode(ByteBuf out) {
        out.writeByte(Packet.EOF);
        Fields.writeTerminatedText(out, plugin);
        out.writeBytes(nonce).writeByte(0);
    }
}
