package io.binlogrelay.server.http;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.transport.Transport;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The relay's HTTP port. It shares no thread with the streams: one event loop of its own moves bytes and answers
 * health checks, and one report thread walks the sessions. Its methods block.
 */
public final class HttpPort implements AutoCloseable {
    private static final Logger LOG = LoggerFactory.getLogger(HttpPort.class);
    private static final long CLOSE_TIMEOUT_MS = 2000;

    private final EventLoopGroup loop;
    private final ScheduledExecutorService reportThread;
    private final Channel port;

    HttpPort(Endpoint endpoint, Observed relay, HttpLimits limits) throws IOException {
        InetSocketAddress address = new InetSocketAddress(endpoint.host(), endpoint.port());
        if (address.isUnresolved()) {
            throw cannotListen(endpoint, new UnknownHostException("unknown host"));
        }
        this.loop = Transport.newGroup("http", 1);
        this.reportThread = Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("http-report", true));
        StatusHistory history = new StatusHistory(relay, System::nanoTime);
        Routes routes = new Routes(relay, history, reportThread);
        HttpConnections connections = new HttpConnections(limits);
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channel(Transport.serverChannel())
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .childHandler(new ChannelInitializer<SocketChannel>() {
                    @Override
                    protected void initChannel(SocketChannel channel) {
                        HttpRequestHandler.begin(channel, routes, connections, limits);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();
        this.port = bound.channel();
        if (!bound.isSuccess()) {
            close();
            throw cannotListen(endpoint, bound.cause());
        }
        long periodMs = StatusHistory.PERIOD.toMillis();
        reportThread.scheduleWithFixedDelay(() -> sample(history), periodMs, periodMs, TimeUnit.MILLISECONDS);
    }

    /** @throws IOException with a message for the operator */
    public static HttpPort start(Endpoint address, Observed relay) throws IOException {
        return new HttpPort(address, relay, HttpLimits.DEFAULT);
    }

    public InetSocketAddress address() {
        return (InetSocketAddress) port.localAddress();
    }

    @Override
    public void close() {
        loop.shutdownGracefully(0, CLOSE_TIMEOUT_MS, TimeUnit.MILLISECONDS).awaitUninterruptibly();
        reportThread.shutdownNow();
    }

    /** An executor would swallow the exception and never sample again. */
    private static void sample(StatusHistory history) {
        try {
            history.sample();
        } catch (RuntimeException e) {
            LOG.error("Cannot sample throughput and lag", e);
        }
    }

    private static IOException cannotListen(Endpoint endpoint, Throwable cause) {
        return new IOException(
                "cannot listen on %s (%s); stop what uses it, or change http.address"
                        .formatted(endpoint, cause.getMessage()),
                cause);
    }
}
