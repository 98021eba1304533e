package io.binlogrelay.server.transport;

import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.PooledByteBufAllocator;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.MultiThreadIoEventLoopGroup;
import io.netty.channel.epoll.Epoll;
import io.netty.channel.epoll.EpollIoHandler;
import io.netty.channel.epoll.EpollServerSocketChannel;
import io.netty.channel.epoll.EpollSocketChannel;
import io.netty.channel.nio.NioIoHandler;
import io.netty.channel.socket.ServerSocketChannel;
import io.netty.channel.socket.SocketChannel;
import io.netty.channel.socket.nio.NioServerSocketChannel;
import io.netty.channel.socket.nio.NioSocketChannel;
import io.netty.handler.ssl.OpenSsl;
import io.netty.handler.ssl.SslProvider;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.security.PrivateKey;
import java.util.Set;

/**
 * Picks native epoll and BoringSSL where they load, else the JDK's NIO and TLS. Take event loops and channel classes
 * from here, so that they are of the same kind.
 */
public final class Transport {
    private static final boolean EPOLL = Epoll.isAvailable();
    private static final ByteBufAllocator SOURCE_ALLOCATOR = new PooledByteBufAllocator(
            /* preferDirect= */ true,
            /* nHeapArena= */ 0,
            PooledByteBufAllocator.defaultNumDirectArena(),
            PooledByteBufAllocator.defaultPageSize(),
            PooledByteBufAllocator.defaultMaxOrder(),
            PooledByteBufAllocator.defaultSmallCacheSize(),
            PooledByteBufAllocator.defaultNormalCacheSize(),
            PooledByteBufAllocator.defaultUseCacheForAllThreads());

    private Transport() {}

    public static String name() {
        return EPOLL ? "epoll" : "nio";
    }

    /** Catching up costs less processor time with this one than with Netty's default, the adaptive allocator. */
    public static ByteBufAllocator allocator() {
        return PooledByteBufAllocator.DEFAULT;
    }

    /** For links to the source. Only the little that the JDK's TLS sends there is on the heap, so that has no pool. */
    public static ByteBufAllocator sourceAllocator() {
        return SOURCE_ALLOCATOR;
    }

    /** The TLS implementation for a server with this key. BoringSSL is used only for RSA and EC keys. */
    public static SslProvider tlsProvider(PrivateKey key) {
        return Set.of("RSA", "EC").contains(key.getAlgorithm()) && OpenSsl.isAvailable()
                ? SslProvider.OPENSSL
                : SslProvider.JDK;
    }

    /** The caller shuts the group down. */
    public static EventLoopGroup newGroup(String threadName, int threads) {
        return new MultiThreadIoEventLoopGroup(
                threads,
                new DefaultThreadFactory(threadName),
                EPOLL ? EpollIoHandler.newFactory() : NioIoHandler.newFactory());
    }

    public static Class<? extends ServerSocketChannel> serverChannel() {
        return EPOLL ? EpollServerSocketChannel.class : NioServerSocketChannel.class;
    }

    public static Class<? extends SocketChannel> socketChannel() {
        return EPOLL ? EpollSocketChannel.class : NioSocketChannel.class;
    }
}
