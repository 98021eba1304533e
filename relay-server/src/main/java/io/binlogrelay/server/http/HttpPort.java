package io.binlogrelay.server.http;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.search.BusiestTables;
import io.binlogrelay.server.status.Reloads;
import io.binlogrelay.server.status.SourceLogins;
import io.binlogrelay.server.transport.AcceptFailures;
import io.binlogrelay.server.transport.Transport;
import io.netty.bootstrap.ServerBootstrap;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelInitializer;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoop;
import io.netty.channel.socket.SocketChannel;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.UnknownHostException;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The relay's HTTP port. It runs on two threads that no dump shares: an event loop moves bytes and answers health
 * checks, and the report thread builds the replies that list every session. Shutting the loop down closes the port.
 */
public final class HttpPort {
    private static final Logger LOG = LoggerFactory.getLogger(HttpPort.class);

    private final EventLoop loop;
    private final EventExecutor reportThread;
    private final HttpLimits limits;

    public HttpPort(EventLoop loop, EventExecutor reportThread, int maxConnections) {
        this(loop, reportThread, HttpLimits.DEFAULT.withMaxConnections(maxConnections));
    }

    HttpPort(EventLoop loop, EventExecutor reportThread, HttpLimits limits) {
        this.loop = loop;
        this.reportThread = reportThread;
        this.limits = limits;
    }

    /**
     * Blocks until the port is open, and returns its address.
     *
     * @param readiness called on the event loop, so it must not block
     * @throws IOException with a message for the operator
     */
    public InetSocketAddress listen(
            Endpoint endpoint,
            HttpGate gate,
            Reloads reloads,
            SourceLogins sourceLogins,
            RelayInfo relay,
            Supplier<Readiness> readiness,
            Supplier<RelayStatus> status,
            Supplier<BusiestTables.@Nullable Counted> busiest)
            throws IOException {
        InetSocketAddress address = new InetSocketAddress(endpoint.host(), endpoint.port());
        if (address.isUnresolved()) {
            throw cannotListen(endpoint, new UnknownHostException("unknown host"));
        }

        StatusHistory history = new StatusHistory(status, reportThread, System::nanoTime);
        ArchiveReporter archive = new ArchiveReporter();
        Supplier<StatusDocument> document = () -> StatusDocument.of(
                relay,
                status.get(),
                archive,
                history.samples(),
                TablesReport.of(address.getAddress(), gate.asksForLogin(), busiest));
        Routes routes = new Routes(
                gate,
                reloads,
                sourceLogins,
                readiness,
                out -> Metrics.write(relay, status.get(), archive, out),
                document,
                reportThread);
        HttpConnections connections = new HttpConnections(limits);
        ChannelFuture bound = new ServerBootstrap()
                .group(loop)
                .channel(Transport.serverChannel())
                .option(ChannelOption.SO_REUSEADDR, true)
                .childOption(ChannelOption.ALLOW_HALF_CLOSURE, true)
                .childHandler(new ChannelInitializer<SocketChannel>() {
                    @Override
                    protected void initChannel(SocketChannel channel) {
                        gate.offerTls(channel);
                        HttpRequestHandler.begin(channel, routes, connections, limits);
                    }
                })
                .bind(address)
                .awaitUninterruptibly();

        if (!bound.isSuccess()) {
            throw cannotListen(endpoint, bound.cause());
        }
        AcceptFailures.logFor(bound.channel(), "http.address");
        long periodMs = StatusHistory.PERIOD.toMillis();
        reportThread.scheduleWithFixedDelay(() -> sample(history), periodMs, periodMs, TimeUnit.MILLISECONDS);
        return (InetSocketAddress) bound.channel().localAddress();
    }

    /** Logs a failure. If it reached the executor, that would silently stop all later samples. */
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
                        .formatted(endpoint, Reason.of(cause)),
                cause);
    }
}
