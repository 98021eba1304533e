package io.binlogrelay.server.simulation;

import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.AbstractChannel;
import io.netty.channel.ChannelConfig;
import io.netty.channel.ChannelMetadata;
import io.netty.channel.ChannelOutboundBuffer;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultChannelConfig;
import io.netty.channel.EventLoop;
import java.net.SocketAddress;
import org.jspecify.annotations.Nullable;

/** The socket under a dump session. It takes only what the connection's window has room for. */
final class SimulatedChannel extends AbstractChannel {
    private static final ChannelMetadata METADATA = new ChannelMetadata(false);

    /** Heap only, and unseen by the leak detector: a killed process releases nothing. */
    private static final ByteBufAllocator ALLOCATOR = new AbstractByteBufAllocator() {
        @Override
        protected ByteBuf newHeapBuffer(int initialCapacity, int maxCapacity) {
            return Unpooled.buffer(initialCapacity, maxCapacity);
        }

        @Override
        protected ByteBuf newDirectBuffer(int initialCapacity, int maxCapacity) {
            return newHeapBuffer(initialCapacity, maxCapacity);
        }

        @Override
        public boolean isDirectBufferPooled() {
            return false;
        }
    };

    private final ChannelConfig config = new DefaultChannelConfig(this).setAllocator(ALLOCATOR);
    private final Connection connection;
    private boolean open = true;
    private boolean full;

    SimulatedChannel(Connection connection) {
        super(null);
        this.connection = connection;
    }

    void onRoom() {
        if (full) {
            full = false;
            eventLoop().execute(() -> ((Socket) unsafe()).resume());
        }
    }

    @Override
    protected void doWrite(ChannelOutboundBuffer queued) {
        while (queued.current() instanceof ByteBuf buffer) {
            int count = Math.min(buffer.readableBytes(), connection.room());
            if (count > 0) {
                connection.send(ByteBufUtil.getBytes(buffer.readSlice(count)));
            }
            if (buffer.isReadable()) {
                full = true;
                return;
            }
            queued.remove();
        }
    }

    @Override
    protected void doClose() {
        open = false;
        connection.closeByServer();
    }

    @Override
    protected void doDisconnect() {
        doClose();
    }

    @Override
    protected void doBeginRead() {}

    @Override
    protected void doBind(SocketAddress address) {
        throw new UnsupportedOperationException();
    }

    @Override
    protected AbstractUnsafe newUnsafe() {
        return new Socket();
    }

    @Override
    protected boolean isCompatible(EventLoop loop) {
        return loop instanceof SimulatedLoop;
    }

    @Override
    protected @Nullable SocketAddress localAddress0() {
        return null;
    }

    @Override
    protected @Nullable SocketAddress remoteAddress0() {
        return null;
    }

    @Override
    public ChannelConfig config() {
        return config;
    }

    @Override
    public boolean isOpen() {
        return open;
    }

    @Override
    public boolean isActive() {
        return open;
    }

    @Override
    public ChannelMetadata metadata() {
        return METADATA;
    }

    private final class Socket extends AbstractUnsafe {
        void resume() {
            flush0();
        }

        @Override
        public void connect(SocketAddress remote, SocketAddress local, ChannelPromise promise) {
            promise.setFailure(new UnsupportedOperationException());
        }
    }
}
