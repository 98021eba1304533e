package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;

/** One session's packets: it numbers them, and makes up the events that are in no file. The caller flushes. */
public final class DumpWriter {
    private static final int MAX_ERROR_CHARS = 511;

    private final Channel channel;
    private final DumpPeer peer;
    private final long relayServerId;
    private final Counters counters;
    private final boolean heartbeatV2;

    private int sequence = 1;

    /** Made-up events end like the last Format_description said; before the first, as the client declared. */
    private Checksum checksum;

    private boolean insideEvent;
    private int unflushedBytes;

    private final AtomicLong sentBytes = new AtomicLong();

    DumpWriter(Channel channel, DumpPeer peer, long relayServerId, boolean heartbeatV2, Counters counters) {
        this.channel = channel;
        this.peer = peer;
        this.relayServerId = relayServerId;
        this.heartbeatV2 = heartbeatV2;
        this.counters = counters;
        this.checksum = Objects.requireNonNullElse(peer.checksum(), Checksum.NONE);
    }

    long sentBytes() {
        return sentBytes.get();
    }

    /** While true, only the rest of the event may be sent. */
    boolean insideEvent() {
        return insideEvent;
    }

    /** One copy into one direct buffer, and one write: a slice per event costs ten times as much. */
    void stored(Chunk chunk, long from, long to) {
        ByteBuf buffer = channel.alloc().directBuffer(chunk.framedBytes(from, to));
        sequence = chunk.copyTo(buffer, from, to, sequence);
        insideEvent = !chunk.isBetweenEvents(to);
        sentBytes.addAndGet(to - from);
        counters.add(Counter.SENT_BYTES, to - from);
        write(buffer);
    }

    public void rotate(Position to) {
        event(ArtificialEvents.rotate(relayServerId, to, checksum));
    }

    /** @param variant one of the description's forms */
    public void description(FormatDescription description, byte[] variant) {
        if (peer.checksum() == null && description.checksum() != Checksum.NONE) {
            throw Refusal.noChecksum(peer);
        }
        checksum = description.checksum();
        event(variant);
    }

    /** The position must be the client's own: a replica stops for good at one that lies behind it. */
    void heartbeat(Position at) {
        if (heartbeatV2) {
            event(ArtificialEvents.heartbeatV2(relayServerId, at, checksum));
        } else if (at.offset() < Position.WRAP) {
            event(ArtificialEvents.heartbeat(relayServerId, at, checksum));
        } else {
            // Cut to 32 bits, the offset would lie behind.
            rotate(at);
        }
    }

    public void event(byte[] event) {
        packet(out -> out.writeByte(Packet.OK).writeBytes(event));
    }

    /** Five bytes, even with DEPRECATE_EOF. */
    void eof() {
        packet(out -> out.writeByte(Packet.EOF).writeShortLE(0).writeShortLE(ServerStatus.AUTOCOMMIT));
    }

    void fatalError(String message) {
        String text = message.substring(0, Math.min(message.length(), MAX_ERROR_CHARS));
        packet(ServerError.general(ServerError.FATAL_BINLOG_ERROR, text)::encode);
    }

    /** Returns how many bytes were written since the last flush. */
    int flush() {
        int bytes = unflushedBytes;
        if (bytes > 0) {
            unflushedBytes = 0;
            channel.flush();
        }
        return bytes;
    }

    /** Nothing made up here comes near 16 MiB, so it takes one sequence id. */
    private void packet(Consumer<ByteBuf> payload) {
        write(PacketWriter.frame(channel.alloc(), sequence++ & 0xff, payload));
    }

    private void write(ByteBuf buffer) {
        unflushedBytes += buffer.readableBytes();
        channel.write(buffer, channel.voidPromise());
    }
}
