package io.binlogrelay.protocol.packet;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.ChannelDuplexHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelPromise;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.ByteToMessageDecoder;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The compressed protocol: a stream of ordinary packets inside, frames outside. Event loop only.
 *
 * <pre>
 * frame: body length 3 | frame id 1 | plain length 3 (0: the body is plain) | body
 * </pre>
 *
 * MySQL checks the ids of the frames it gets, so the connection must call {@link #beginCommand} or {@link #beginReply}.
 * A few bytes may unpack to megabytes, so nothing is unpacked while the channel's auto-read is off. If the peer closes
 * meanwhile and the channel allows half-closure, the waiting frames are still delivered; the codec then closes the
 * channel.
 */
public final class CompressionCodec extends ChannelDuplexHandler {
    private static final int HEADER_BYTES = 7;
    private static final int MAX_WRITTEN_FRAME_BYTES = 256 * 1024;

    private final Compressor compressor;
    private final int maxFrameBytes;
    private final boolean peerIgnoresInnerIds;
    private ByteBuf unread = Unpooled.EMPTY_BUFFER;
    private int nextId;
    private int peerId;
    private boolean unpacking;
    private boolean peerClosed;
    private boolean ended;

    /** @param maxFrameBytes limits a received frame, both packed and plain */
    public CompressionCodec(Compressor compressor, int maxFrameBytes) {
        this(compressor, maxFrameBytes, false);
    }

    public CompressionCodec(Compressor compressor, int maxFrameBytes, boolean peerIgnoresInnerIds) {
        this.peerIgnoresInnerIds = peerIgnoresInnerIds;
        this.compressor = compressor;
        this.maxFrameBytes = maxFrameBytes;
    }

    /** For a client: the next write starts a command or a semi-sync acknowledgement. */
    public void beginCommand() {
        nextId = 0;
    }

    /** For a server: the next write answers the frame last received. */
    public void beginReply() {
        nextId = peerId + 1;
    }

    public Compressor compressor() {
        return compressor;
    }

    /** Whether the packets inside a frame may have any sequence ids, so that one frame can serve several peers. */
    public boolean peerIgnoresInnerIds() {
        return peerIgnoresInnerIds;
    }

    /** @param message a buffer of packets, or a {@link CompressedFrame.Run} that was made with this algorithm */
    @Override
    public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
        CompressedFrame.Run run = message instanceof CompressedFrame.Run ready ? ready : pack((ByteBuf) message);
        ByteBuf out = context.alloc().buffer(HEADER_BYTES * run.frames().size() + run.bodyBytes());
        for (CompressedFrame frame : run.frames()) {
            out.writeMediumLE(frame.body().length).writeByte(nextId++).writeMediumLE(frame.plainBytes());
            out.writeBytes(frame.body());
        }
        context.write(out, promise);
    }

    private CompressedFrame.Run pack(ByteBuf plain) {
        try {
            List<CompressedFrame> frames = new ArrayList<>();
            while (plain.isReadable()) {
                int bytes = Math.min(plain.readableBytes(), MAX_WRITTEN_FRAME_BYTES);
                frames.add(CompressedFrame.of(compressor, bytes, piece -> plain.readBytes(piece, 0, bytes)));
            }
            return new CompressedFrame.Run(frames);
        } finally {
            plain.release();
        }
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        if (ended) {
            ((ByteBuf) message).release();
            return;
        }
        unread = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(context.alloc(), unread, (ByteBuf) message);
        unpackAll(context);
    }

    /** Netty calls this when auto-read is turned on. Waiting frames are delivered before the socket is read again. */
    @Override
    public void read(ChannelHandlerContext context) {
        if (unpackAll(context)) {
            context.fireChannelReadComplete();
        }
        // Netty's epoll transport throws if asked to read again after the input has ended.
        if (!peerClosed && (context.channel().config().isAutoRead() || !unread.isReadable())) {
            context.read();
        }
    }

    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        context.fireUserEventTriggered(event);
        if (event instanceof ChannelInputShutdownEvent) {
            peerClosed = true;
            unpackAll(context);
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        end();
    }

    private boolean unpackAll(ChannelHandlerContext context) {
        if (unpacking) {
            return false;
        }
        unpacking = true;
        boolean any = false;
        try {
            while (context.channel().config().isAutoRead()) {
                byte[] plain = nextFrame();
                if (plain == null) {
                    if (peerClosed) {
                        context.close();
                    }
                    break;
                }
                any = true;
                context.fireChannelRead(Unpooled.wrappedBuffer(plain));
            }
            if (unread.isReadable()) {
                unread.discardSomeReadBytes();
            } else {
                discardUnread();
            }
        } catch (MalformedPacketException e) {
            end();
            context.fireExceptionCaught(e);
        } finally {
            unpacking = false;
        }
        return any;
    }

    private byte @Nullable [] nextFrame() {
        if (unread.readableBytes() < HEADER_BYTES) {
            return null;
        }
        int at = unread.readerIndex();
        int bodyBytes = unread.getUnsignedMediumLE(at);
        int plainBytes = unread.getUnsignedMediumLE(at + 4);
        if (Math.max(bodyBytes, plainBytes) > maxFrameBytes) {
            peerId = unread.getUnsignedByte(at + 3);
            throw new PacketTooLargeException(Math.max(bodyBytes, plainBytes), maxFrameBytes, 1);
        }
        if (unread.readableBytes() < HEADER_BYTES + bodyBytes) {
            return null;
        }
        peerId = unread.getUnsignedByte(at + 3);
        byte[] body = new byte[bodyBytes];
        unread.skipBytes(HEADER_BYTES).readBytes(body);
        if (plainBytes == 0) {
            return body;
        }
        byte[] plain = new byte[plainBytes];
        if (compressor.decompress(body, plain) != plainBytes) {
            throw new MalformedPacketException(
                    "a " + compressor + " frame does not unpack to the " + plainBytes + " bytes it announces");
        }
        return plain;
    }

    private void end() {
        ended = true;
        discardUnread();
    }

    private void discardUnread() {
        unread.release();
        unread = Unpooled.EMPTY_BUFFER;
    }
}
