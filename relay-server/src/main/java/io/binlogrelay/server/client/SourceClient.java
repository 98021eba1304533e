package io.binlogrelay.server.client;

import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.ReplyWriter;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.transport.Transport;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.AdaptiveRecvByteBufAllocator;
import io.netty.channel.Channel;
import io.netty.channel.ChannelFuture;
import io.netty.channel.ChannelOption;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.ssl.SslContext;
import java.io.IOException;
import java.net.InetAddress;
import java.net.UnknownHostException;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Connects and logs in to a MySQL server. Thread-safe.
 *
 * <p>An attempt fails with a {@link ServerErrorException} if the server refuses, else with an {@link IOException}
 * whose message is fit for an operator; {@link ServerGoneException} and {@link LoginStalledException} are two of those.
 * Any other failure is the relay's own. A login that is cancelled or takes too long is finished in the background, and
 * its connection closed; see {@link AbandonedLogins}.
 */
public final class SourceClient {
    private static final int MAX_READ_BYTES = 1 << 20;

    private final EventLoopGroup group;
    private final Executor lookups;

    private final AbandonedLogins abandoned = new AbandonedLogins();

    /** Kept apart, so that failures under some settings do not hold up others. Only a reload brings new ones. */
    private final Map<SourceConfig.Tls, TlsFailures> failuresByTls = new ConcurrentHashMap<>();

    /** @param lookups resolves host names and reads key files, both of which block */
    public SourceClient(EventLoopGroup group, Executor lookups) {
        this.group = group;
        this.lookups = lookups;
    }

    /** Blocks. Fails as a connection would if the files that the settings name are of no use. */
    public static void checkFiles(SourceConfig.Tls tls) throws IOException {
        SourceTls.context(tls);
    }

    /** @param config gives the login, TLS, compression and timeouts */
    public CompletableFuture<SourceConnection> connect(Endpoint endpoint, SourceConfig config) {
        int capabilities = Capabilities.DEPRECATE_EOF | Capabilities.MULTI_RESULTS;
        CompletableFuture<SourceChannel> attempt =
                open(endpoint, config, new SessionOptions(group.next(), capabilities, ReplyWriter.UTF8_COLLATION, ""));
        CompletableFuture<SourceConnection> result = new CompletableFuture<>();
        attempt.whenComplete((source, failure) -> {
            if (failure != null) {
                result.completeExceptionally(failure);
                return;
            }
            SourceConnection connection = ChannelConnection.takeOver(source, config.readTimeout());
            if (!result.complete(connection)) {
                connection.close();
            }
        });
        result.whenComplete((connection, failure) -> attempt.cancel(false));
        return result;
    }

    /** As {@link #connect}, for a caller that speaks the protocol itself. Completes on the options' event loop. */
    public CompletableFuture<SourceChannel> open(Endpoint endpoint, SourceConfig config, SessionOptions options) {
        Attempt attempt = new Attempt(endpoint, config, options);
        try {
            attempt.start();
        } catch (RejectedExecutionException e) {
            attempt.result.completeExceptionally(attempt.cannotStart(e));
        }
        return attempt.result;
    }

    private final class Attempt {
        private final CompletableFuture<SourceChannel> result = new CompletableFuture<>();
        private final Endpoint endpoint;
        private final SourceConfig config;
        private final TlsFailures tlsFailures;
        private final SessionOptions options;

        /** The channel of the address being tried; null while the name is looked up. Event loop only. */
        private @Nullable Channel channel;

        Attempt(Endpoint endpoint, SourceConfig config, SessionOptions options) {
            this.endpoint = endpoint;
            this.config = config;
            this.tlsFailures = failuresByTls.computeIfAbsent(config.tls(), first -> new TlsFailures());
            this.options = options;
        }

        void start() {
            long timeoutMs = config.connectTimeout().toMillis();
            Runnable giveUp = () -> result.completeExceptionally(timedOut(timeoutMs));
            ScheduledFuture<?> deadline = options.eventLoop().schedule(giveUp, timeoutMs, TimeUnit.MILLISECONDS);
            result.whenComplete((source, failure) -> deadline.cancel(false));
            result.whenCompleteAsync(
                    (source, failure) -> {
                        tlsFailures.record(endpoint, failure, System.nanoTime());
                        if (failure != null && channel != null && channel.isOpen()) {
                            abandoned.keep(channel);
                        }
                    },
                    options.eventLoop());
            lookups.execute(this::prepare);
        }

        private IOException timedOut(long timeoutMs) {
            String message = "no login at " + endpoint + " within " + timeoutMs + " ms";
            if (channel == null) {
                return new IOException(message + ": its name is still being looked up");
            }
            return channel.isActive() ? new LoginStalledException(message) : new ServerGoneException(message, null);
        }

        /** The relay is shutting down, or too many name lookups are waiting. */
        IOException cannotStart(RejectedExecutionException cause) {
            return new IOException("cannot start a connection to " + endpoint, cause);
        }

        private void prepare() {
            if (result.isDone()) {
                return;
            }
            IOException tooSoon = tlsFailures.reasonToWait(endpoint, System.nanoTime());
            if (tooSoon != null) {
                failOnLoop(tooSoon);
                return;
            }
            try {
                List<InetAddress> addresses = List.of(InetAddress.getAllByName(endpoint.host()));
                SslContext tls = SourceTls.context(config.tls());
                options.eventLoop().execute(() -> tryDial(addresses, tls));
            } catch (UnknownHostException e) {
                failOnLoop(new IOException("the host name " + endpoint.host() + " does not resolve", e));
            } catch (RejectedExecutionException e) {
                failOnLoop(cannotStart(e));
            } catch (IOException | RuntimeException e) {
                failOnLoop(e);
            }
        }

        private void failOnLoop(Exception failure) {
            try {
                options.eventLoop().execute(() -> result.completeExceptionally(failure));
            } catch (RejectedExecutionException stopped) {
                result.completeExceptionally(failure);
            }
        }

        /** Netty would only log a bug here, and the caller would see a timeout. */
        private void tryDial(List<InetAddress> addresses, @Nullable SslContext tls) {
            try {
                dial(addresses, tls);
            } catch (RuntimeException e) {
                result.completeExceptionally(e);
            }
        }

        /** Tries the addresses in turn: "localhost" often has one that the server does not listen on. */
        private void dial(List<InetAddress> addresses, @Nullable SslContext tls) {
            if (result.isDone()) {
                return;
            }
            // Each address gets a share of the time, so that a silent one does not hide the rest.
            long shareMs = Math.min(Integer.MAX_VALUE, config.connectTimeout().toMillis() / addresses.size());
            ChannelFuture connecting = new Bootstrap()
                    .group(options.eventLoop())
                    .channel(Transport.socketChannel())
                    .option(ChannelOption.CONNECT_TIMEOUT_MILLIS, (int) shareMs)
                    .option(ChannelOption.ALLOCATOR, Transport.sourceAllocator())
                    .option(ChannelOption.TCP_NODELAY, true)
                    .option(ChannelOption.SO_KEEPALIVE, true)
                    .option(
                            ChannelOption.RECVBUF_ALLOCATOR,
                            new AdaptiveRecvByteBufAllocator(2048, 16 * 1024, MAX_READ_BYTES))
                    .handler(new ClientLogin(config, endpoint, config.login(), options, tls, result))
                    .connect(addresses.get(0), endpoint.port());
            channel = connecting.channel().isRegistered() ? connecting.channel() : null;
            connecting.addListener(connected -> {
                if (connected.isSuccess()) {
                    return;
                }
                if (addresses.size() > 1) {
                    tryDial(addresses.subList(1, addresses.size()), tls);
                } else {
                    Throwable cause = connected.cause();
                    String message = "cannot connect to " + endpoint + ": " + Reason.of(cause);
                    // Without a socket, as when descriptors run out, nothing is known of the server.
                    result.completeExceptionally(
                            channel == null
                                    ? new IOException(message, cause)
                                    : new ServerGoneException(message, cause));
                }
            });
        }
    }
}
