package io.binlogrelay.server.client;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.netty.channel.Channel;

/**
 * A logged-in channel for its new owner to read, write and close. The pipeline holds only TLS and compression, so a
 * handler added last gets the raw bytes of packets. Auto-read is off: add the handler, then turn it on.
 *
 * @param capabilities those agreed
 */
public record SourceChannel(Channel channel, Greeting greeting, int capabilities) {
    /** Call on the event loop before writing each command: compressed frames are numbered from 0 in each command. */
    public void beginCommand() {
        assert channel.eventLoop().inEventLoop();
        CompressionCodec compression = channel.pipeline().get(CompressionCodec.class);
        if (compression != null) {
            compression.beginCommand();
        }
    }

    /**
     * Tells the server that the connection ends on purpose. Otherwise it counts, and may log, an aborted client. Call on
     * the event loop, and then close the channel.
     */
    public void sendQuit() {
        beginCommand();
        channel.writeAndFlush(PacketWriter.frame(channel.alloc(), 0, out -> out.writeByte(CommandCode.QUIT)));
    }
}
