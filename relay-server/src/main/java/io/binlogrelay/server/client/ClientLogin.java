package io.binlogrelay.server.client;

import io.binlogrelay.protocol.login.ClientAuthentication;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketBuffer;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.reason.Reason;
import io.netty.buffer.ByteBuf;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.ChannelOption;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.security.cert.CertificateException;
import java.util.Locale;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/**
 * Logs in on one channel, from the server's greeting to its OK, and then leaves the pipeline. It closes the
 * channel if the login fails, or if the result is no longer wanted when it succeeds.
 *
 * <p>MySQL blocks a host that breaks off too many logins, but not one whose logins it refuses. So a login is carried to
 * its end even when it is already clear that the connection will be of no use.
 */
final class ClientLogin extends ChannelInboundHandlerAdapter {
    private static final int MAX_PACKET_BYTES = 64 * 1024;
    private static final int MAX_PACKETS = 10;
    private static final Map<String, String> ATTRIBUTES = Map.of("program_name", "binlog-relay");

    private record Exchange(Greeting greeting, int capabilities, ClientAuthentication authentication) {}

    private final SourceConfig config;
    private final Endpoint endpoint;
    private final Credentials login;
    private final SessionOptions options;
    private final @Nullable SslContext tls;
    private final CompletableFuture<SourceChannel> result;
    private final PacketBuffer received = new PacketBuffer();
    private @Nullable Exchange exchange;
    private int packets;
    private boolean ended;

    /** Why the server is of no use, if its greeting shows that. It outranks however the login then ends. */
    private @Nullable IOException unfit;

    ClientLogin(
            SourceConfig config,
            Endpoint endpoint,
            Credentials login,
            SessionOptions options,
            @Nullable SslContext tls,
            CompletableFuture<SourceChannel> result) {
        this.config = config;
        this.endpoint = endpoint;
        this.login = login;
        this.options = options;
        this.tls = tls;
        this.result = result;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        received.add(context.alloc(), (ByteBuf) message);
        Packet packet;
        while (!ended && (packet = received.next(MAX_PACKET_BYTES)) != null) {
            if (++packets > MAX_PACKETS) {
                throw new MalformedPacketException("the login takes more than " + MAX_PACKETS + " packets");
            }
            if (exchange == null) {
                exchange = answerGreeting(context, Greeting.decode(packet));
            } else if (packet.type() == Packet.OK) {
                succeed(context, exchange);
            } else {
                byte[] answer = exchange.authentication().answer(packet);
                if (answer != null) {
                    send(context, packet.nextSequence(), out -> out.writeBytes(answer));
                }
            }
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        String message = endpoint + " closed the connection during the login";
        fail(context, exchange == null ? new ServerGoneException(message, null) : new IOException(message));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof ServerErrorException) {
            fail(context, cause);
        } else if (cause.getCause() instanceof SSLException failure) {
            fail(
                    context,
                    new IOException(
                            "TLS with %s failed (ssl_mode %s): %s; %s"
                                    .formatted(endpoint, sslMode(), Reason.of(failure), tlsAdvice(failure)),
                            failure));
        } else if (cause instanceof IOException
                || cause instanceof MalformedPacketException
                || cause instanceof DecoderException) {
            fail(context, failed(Reason.of(cause), cause));
        } else {
            fail(context, cause); // The relay's own: a bug, or a lack of memory.
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        received.clear();
    }

    private Exchange answerGreeting(ChannelHandlerContext context, Greeting greeting) {
        requireSilence(); // Bytes sent before TLS must not pass for bytes sent inside it.
        int capabilities = wantedCapabilities() & greeting.capabilities();
        boolean overTls = Capabilities.has(capabilities, Capabilities.SSL);
        // Nothing of the account may cross a link that should have been encrypted, so that login names nobody.
        boolean lacksTls = tls != null && !overTls && config.tls().mode() != SourceConfig.SslMode.PREFERRED;
        if (lacksTls) {
            unfit = failed("it offers no TLS, but ssl_mode is " + sslMode(), null);
        } else if (config.compression() != SourceConfig.Compression.NONE && Compressor.agreed(capabilities) == null) {
            unfit = failed(
                    "it does not offer " + config.compression().name().toLowerCase(Locale.ROOT)
                            + " compression; choose another, or allow it in the server's protocol_compression_algorithms",
                    null);
        }
        ClientAuthentication authentication = new ClientAuthentication(
                greeting, lacksTls ? "" : login.password().reveal(), overTls);
        LoginRequest request = new LoginRequest(
                capabilities,
                options.collation(),
                lacksTls ? "" : login.user(),
                authentication.proof(),
                lacksTls ? "" : options.database(),
                authentication.plugin().wireName(),
                ATTRIBUTES);
        if (tls != null && overTls) {
            send(context, 1, request::encodeTlsRequest);
            SslHandler encryption = tls.newHandler(context.alloc(), endpoint.host(), endpoint.port());
            encryption.setHandshakeTimeoutMillis(0); // The attempt has its own deadline.
            context.pipeline().addFirst(encryption); // It holds the next write back until the handshake is done.
        }
        send(context, overTls ? 2 : 1, request::encode);
        return new Exchange(greeting, capabilities, authentication);
    }

    /** As the config file spells it. */
    private String sslMode() {
        return config.tls().mode().name().toLowerCase(Locale.ROOT);
    }

    private static String tlsAdvice(SSLException failure) {
        return failure.getCause() instanceof CertificateException
                ? "check the CA file and the host name"
                : "check the client certificate, and that the source has TLS 1.2 or later."
                        + " MySQL 5.7 built with yaSSL has not, and needs ssl_mode = \"disabled\"";
    }

    private int wantedCapabilities() {
        int decidedHere = Capabilities.SSL | Capabilities.ZLIB | Capabilities.ZSTD | Capabilities.CONNECT_WITH_DB;
        int compression = switch (config.compression()) {
            case NONE -> 0;
            case ZLIB -> Capabilities.ZLIB;
            case ZSTD -> Capabilities.ZSTD;
        };
        return Capabilities.BASE
                | (options.capabilities() & ~decidedHere)
                | compression
                | (tls == null ? 0 : Capabilities.SSL)
                | (options.database().isEmpty() ? 0 : Capabilities.CONNECT_WITH_DB);
    }

    private void succeed(ChannelHandlerContext context, Exchange finished) {
        requireSilence();
        context.channel().config().setAutoRead(false);
        Compressor compressor = Compressor.agreed(finished.capabilities());
        if (compressor != null) {
            // When the server closes, the codec may still hold a dump's last frames, with the error that says why.
            // Half-closure keeps the channel open until they have been delivered.
            context.channel().config().setOption(ChannelOption.ALLOW_HALF_CLOSURE, true);
            context.pipeline().addLast(new CompressionCodec(compressor, Packet.MAX_PIECE_BYTES));
        }
        context.pipeline().remove(this);
        ended = true;
        SourceChannel source = new SourceChannel(context.channel(), finished.greeting(), finished.capabilities());
        if (unfit != null || !result.complete(source)) {
            source.sendQuit();
            fail(context, new IOException("the login was no longer wanted"));
        }
    }

    private void fail(ChannelHandlerContext context, Throwable failure) {
        ended = true;
        result.completeExceptionally(unfit != null ? unfit : failure);
        context.channel().close();
    }

    private IOException failed(@Nullable String reason, @Nullable Throwable cause) {
        return new IOException("the login at " + endpoint + " failed: " + reason, cause);
    }

    private void requireSilence() {
        if (received.sizeBytes() > 0) {
            throw new MalformedPacketException("the server sent " + received.sizeBytes() + " bytes out of turn");
        }
    }

    private void send(ChannelHandlerContext context, int sequence, Consumer<ByteBuf> payload) {
        context.writeAndFlush(PacketWriter.frame(context.alloc(), sequence, payload))
                .addListener(written -> {
                    // A broken link shows when it is read, and with a better message.
                    if (written.cause() != null && !(written.cause() instanceof IOException)) {
                        fail(context, written.cause());
                    }
                });
    }
}
