package io.binlogrelay.server.downstream;

import io.binlogrelay.server.audit.DumpAudit;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.downstream.connection.ConnectionIds;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.downstream.login.LoginService;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.transport.AcceptFailures;
import io.binlogrelay.server.transport.Transport;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.concurrent.TimeUnit;

/** The relay's MySQL port. Its methods block, so they are not for an event loop. */
public final class Listener implements AutoCloseable {
    /** The kernel lowers it to net.core.somaxconn. */
    private static final int ACCEPT_BACKLOG = 65_535;

    private static final long CLOSE_TIMEOUT_MS = 5000;

    private final ConnectionRegistry connections;
    private final Channel port;

    private Listener(ConnectionRegistry connections, Channel port) {
        this.connections = connections;
        this.port = port;
    }

    /**
     * The caller shuts both groups down, after {@link #close}.
     *
     * @param acceptLoop should do nothing else: on a busy loop, a storm of connections would overflow the kernel's
     *     accept queue, and clients would wait for TCP retransmits
     * @param maxSockets past this many, clients wait in that queue
     * @throws IOException with a message for the operator
     */
    public static Listener start(
            EventLoopGroup acceptLoop,
            EventLoopGroup clientLoops,
            Endpoint address,
            int maxSockets,
            ConnectionRegistry connections,
            ConnectionIds ids,
            LoginService logins)
            throws IOException {
        ChannelFuture bound = new ServerBootstrap()
                .group(acceptLoop, clientLoops)
                .channel(Transport.serverChannel())
                .option(ChannelOption.SO_BACKLOG, ACCEPT_BACKLOG)
                .option(ChannelOption.SO_REUSEADDR, true)
                .handler(new SocketLimit(maxSockets))
                .childOption(ChannelOption.ALLOCATOR, Transport.allocator())
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<SocketChannel>() {
                    @Override
                    protected void initChannel(SocketChannel channel) {
                        logins.begin(connections.add(channel, channel.remoteAddress(), ids));
                    }
                })
                .bind(resolved(address))
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            throw new IOException(
                    "cannot listen on %s (%s); stop what uses it, or change listen.address"
                            .formatted(address, Reason.of(bound.cause())),
                    bound.cause());
        }
        AcceptFailures.logFor(bound.channel(), "listen.address");
        return new Listener(connections, bound.channel());
    }

    private static InetSocketAddress resolved(Endpoint address) throws IOException {
        try {
            return new InetSocketAddress(InetAddress.getByName(address.host()), address.port());
        } catch (UnknownHostException e) {
            throw new IOException(
                    "cannot listen on %s (%s); correct listen.address".formatted(address, Reason.of(e)), e);
        }
    }

    public InetSocketAddress address() {
        return (InetSocketAddress) port.localAddress();
    }

    /** Closes the port, and then each connection with no error packet: to a replica, that means "try again". */
    @Override
    public void close() {
        port.close().awaitUninterruptibly(CLOSE_TIMEOUT_MS);
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(CLOSE_TIMEOUT_MS);
        List<ChannelFuture> closing = connections.connections().stream()
                .map(connection -> connection.close(DumpAudit.Ending.SHUTDOWN))
                .toList();
        for (ChannelFuture closed : closing) {
            closed.awaitUninterruptibly(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        }
    }
}
