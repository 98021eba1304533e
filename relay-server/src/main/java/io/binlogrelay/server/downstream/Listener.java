package io.binlogrelay.server.downstream;

import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.downstream.connection.ConnectionIds;
import io.binlogrelay.server.downstream.connection.ConnectionRegistry;
import io.binlogrelay.server.downstream.login.AccountsAndTls;
import io.binlogrelay.server.downstream.login.Admission;
import io.binlogrelay.server.downstream.login.Authenticator;
import io.binlogrelay.server.downstream.login.LoginHandler;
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
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;

/** The relay's MySQL port. Its methods block, so they are not for an event loop. */
public final class Listener implements AutoCloseable {
    /** The kernel lowers it to net.core.somaxconn. */
    private static final int ACCEPT_BACKLOG = 65_535;

    private static final long CLOSE_TIMEOUT_MS = 5000;

    private final Path dataDir;
    private final ConnectionRegistry sessions;
    private final Authenticator authenticator;
    private final EventLoopGroup acceptor;
    private final Channel port;

    private Listener(EventLoopGroup group, RelayConfig config, ConnectionRegistry sessions, ListenerServices services)
            throws IOException {
        RelayConfig.Listen listen = config.listen();
        this.dataDir = config.dataDir();
        this.sessions = sessions;
        this.authenticator = new Authenticator(AccountsAndTls.load(listen, config.accounts(), dataDir), services);
        Admission admission = new Admission(listen.maxConnections(), listen.maxConcurrentLogins(), System::nanoTime);
        ConnectionIds ids = new ConnectionIds(dataDir.resolve("connection-ids"), CompletableFuture::runAsync);
        InetSocketAddress address = new InetSocketAddress(
                InetAddress.getByName(listen.address().host()), listen.address().port());
        // A thread of its own: on a busy loop, a storm would overflow the kernel's queue and wait for retransmits.
        this.acceptor = Transport.newGroup("accept", 1);
        ChannelFuture bound = new ServerBootstrap()
                .group(acceptor, group)
                .channel(Transport.serverChannel())
                .option(ChannelOption.SO_BACKLOG, ACCEPT_BACKLOG)
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.ALLOCATOR, Transport.allocator())
                .childOption(ChannelOption.TCP_NODELAY, true)
                .childOption(ChannelOption.SO_KEEPALIVE, true)
                .childHandler(new ChannelInitializer<SocketChannel>() {
                    @Override
                    protected void initChannel(SocketChannel channel) {
                        ClientConnection session = sessions.add(channel, channel.remoteAddress(), ids::next);
                        channel.pipeline()
                                .addLast(new LoginHandler(
                                        session, admission, authenticator, services, listen.loginTimeout()));
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        if (!bound.isSuccess()) {
            stopAcceptor();
            throw new IOException(
                    "cannot listen on %s (%s); stop what uses it, or change listen.address"
                            .formatted(listen.address(), bound.cause().getMessage()),
                    bound.cause());
        }
        this.port = bound.channel();
    }

    /**
     * The data folder must exist, and be locked by this process.
     *
     * @param group serves the connections; the caller shuts it down, after {@link #close}
     * @throws IOException with a message for the operator
     */
    public static Listener start(
            EventLoopGroup group, RelayConfig config, ConnectionRegistry sessions, ListenerServices services)
            throws IOException {
        return new Listener(group, config, sessions, services);
    }

    public InetSocketAddress address() {
        return (InetSocketAddress) port.localAddress();
    }

    /** New logins use these accounts and this certificate; open connections keep theirs. A failure changes nothing. */
    public void reload(RelayConfig config) throws IOException {
        authenticator.replace(AccountsAndTls.load(config.listen(), config.accounts(), dataDir));
    }

    /** Closes connections with no error packet: to a replica, that means "try again". */
    @Override
    public void close() {
        stopAcceptor();
        long deadlineNanos = System.nanoTime() + TimeUnit.MILLISECONDS.toNanos(CLOSE_TIMEOUT_MS);
        List<ChannelFuture> closing =
                sessions.channels().stream().map(Channel::close).toList();
        for (ChannelFuture closed : closing) {
            closed.awaitUninterruptibly(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
        }
    }

    /** That closes the port too. */
    private void stopAcceptor() {
        acceptor.shutdownGracefully(0, CLOSE_TIMEOUT_MS, TimeUnit.MILLISECONDS).awaitUninterruptibly();
    }
}
