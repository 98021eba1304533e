package io.binlogrelay.protocol.command;

import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.netty.buffer.ByteBuf;

/** Tells the source that its log is safe up to here: {@code ef | end offset 8 | file}, with sequence id 0. */
public record SemiSyncAck(String file, long offset) {
    private static final int MAGIC = 0xef;

    public void encode(ByteBuf out) {
        out.writeByte(MAGIC).writeLongLE(offset).writeBytes(LosslessUtf8.encode(file));
    }
}
