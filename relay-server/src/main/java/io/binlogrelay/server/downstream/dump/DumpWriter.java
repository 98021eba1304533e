package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.CompressedFrame;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.binlogrelay.server.downstream.dump.chunk.Chunk;
import io.binlogrelay.server.downstream.dump.chunk.ChunkCompressor;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.downstream.dump.start.DumpStart;
import io.binlogrelay.server.downstream.dump.start.Refusal;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Writes one session's packets: it numbers them, and makes up the events that are in no file. Nothing leaves before
 * {@link #flush}. Event loop only, but for {@link #sentBytes}.
 */
final class DumpWriter {
    private static final int MAX_ERROR_CHARS = 511;

    /** Filtered events are compressed for each client, and zlib takes the event loop about a millisecond for this. */
    private static final int MAX_COMPRESSED_STEP_BYTES = 32 * 1024;

    private final Channel channel;
    private final DumpPeer peer;
    private final long relayServerId;
    private final Counters counters;
    private final boolean heartbeatV2;

    /** Null on a connection without compression. */
    private final @Nullable ChunkCompressor compressor;

    /** Only for a filtered dump. */
    private @Nullable EventFramer framer;

    private int sequence = 1;

    /** For made-up events: as the last Format_description announced, or before the first, as the client declared. */
    private Checksum checksum;

    private @Nullable FormatDescription described;
    private boolean insideEvent;
    private int unflushedBytes;

    private final AtomicLong sentBytes = new AtomicLong();

    DumpWriter(Channel channel, DumpPeer peer, long relayServerId, boolean heartbeatV2, Counters counters) {
        this.channel = channel;
        this.peer = peer;
        this.relayServerId = relayServerId;
        this.heartbeatV2 = heartbeatV2;
        this.counters = counters;
        CompressionCodec codec = channel.pipeline().get(CompressionCodec.class);
        this.compressor =
                codec == null ? null : new ChunkCompressor(codec.compressor(), codec.peerIgnoresInnerIds(), counters);
        this.checksum = Objects.requireNonNullElse(peer.checksum(), Checksum.NONE);
    }

    Channel channel() {
        return channel;
    }

    long sentBytes() {
        return sentBytes.get();
    }

    int nextSequence() {
        return sequence;
    }

    /** Whether the last write stopped inside an event. Nothing but the rest of that event may be sent then. */
    boolean insideEvent() {
        return insideEvent;
    }

    /**
     * Writes the chunk from the offset on, about {@code maxBytes} of it and at most to the limit, and returns where it
     * stopped. It is one buffer and one write: a slice per event costs ten times as much.
     */
    long stored(Chunk chunk, long from, long limit, int maxBytes) {
        long to;
        if (compressor == null) {
            to = Math.min(limit, from + maxBytes);
            write(chunk.packets(channel.alloc(), from, to, sequence));
        } else {
            ChunkCompressor.Step step = compressor.step(chunk, from, limit, maxBytes, sequence);
            to = step.end();
            CompressedFrame.Run run = new CompressedFrame.Run(step.frames());
            write(run, run.bodyBytes());
        }
        sequence += chunk.packetCount(from, to);
        insideEvent = !chunk.isBetweenEvents(to);
        sentBytes.addAndGet(to - from);
        counters.add(Counter.SENT_BYTES, to - from);
        return to;
    }

    /** How many filtered bytes one step should write. */
    int filteredStepBytes(int maxBytes) {
        return compressor == null ? maxBytes : Math.min(maxBytes, MAX_COMPRESSED_STEP_BYTES);
    }

    /** Writes events that a filter has left, or parts of them. */
    void filtered(byte[] events, int from, int to) {
        if (framer == null) {
            framer = new EventFramer();
        }
        write(framer.frame(channel.alloc(), events, from, to, sequence));
        sequence += framer.packets();
        insideEvent = framer.insideEvent();
        sentBytes.addAndGet(to - from);
        counters.add(Counter.SENT_BYTES, to - from);
    }

    /** All of it but its events, which a filter may have a say in. */
    void preamble(DumpStart.Preamble preamble) {
        rotate(preamble.rotateTo());
        description(preamble.description(), preamble.descriptionEvent());
        if (preamble.rewindTo() != null) {
            rotate(preamble.rewindTo());
        }
    }

    void rotate(Position to) {
        event(ArtificialEvents.rotate(relayServerId, to, checksum));
    }

    /** @param variant the bytes to send: the event as stored, or with some fields zeroed */
    void description(FormatDescription description, byte[] variant) {
        if (peer.checksum() == null && description.checksum() != Checksum.NONE) {
            throw new RefusedException(Refusal.noChecksum(peer));
        }
        checksum = description.checksum();
        described = description;
        event(variant);
    }

    /** The position must be the client's own: a replica stops for good at one that lies behind it. */
    void heartbeat(Position at) {
        if (heartbeatV2) {
            event(ArtificialEvents.heartbeatV2(relayServerId, at, checksum));
        } else if (at.offset() < Position.WRAP) {
            event(ArtificialEvents.heartbeat(relayServerId, at, checksum));
        } else {
            // An old-style heartbeat holds 32 bits, so its offset would lie behind the client's. A Rotate holds 64.
            restate(at);
        }
    }

    /** Sets the client's position in the file that it is in. After a Rotate, a MySQL 5.7 replica forgets the file's format. */
    void restate(Position at) {
        rotate(at);
        if (peer.isReplica() && described != null) {
            event(described.positionless());
        }
    }

    void event(byte[] event) {
        packet(out -> out.writeByte(Packet.OK).writeBytes(event));
    }

    /** A dump ends with the old five-byte EOF packet, even if DEPRECATE_EOF was agreed. */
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
        write(buffer, buffer.readableBytes());
    }

    private void write(Object message, int bytes) {
        assert channel.eventLoop().inEventLoop();
        unflushedBytes += bytes;
        channel.write(message, channel.voidPromise());
    }
}
