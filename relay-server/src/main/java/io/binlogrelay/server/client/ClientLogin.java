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
 * Logs in on one channel, from the server's greeting to its OK, and then leaves the pipeline. If the result fails,
 * {@link SourceClient} closes the channel.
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
    public void channelRead(ChannelHandlerContext context, Object message) throws IOException {
        received.add(context.alloc(), (ByteBuf) message);
        Packet packet;
        while (!result.isDone() && (packet = received.next(MAX_PACKET_BYTES)) != null) {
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
        result.completeExceptionally(new IOException(endpoint + " closed the connection during the login"));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        if (cause instanceof ServerErrorException) {
            result.completeExceptionally(cause);
        } else if (cause.getCause() instanceof SSLException failure) {
            result.completeExceptionally(new IOException(
                    "TLS with %s failed (ssl_mode %s): %s; %s"
                            .formatted(endpoint, sslMode(), failure.getMessage(), tlsAdvice(failure)),
                    failure));
        } else if (cause instanceof IOException
                || cause instanceof MalformedPacketException
                || cause instanceof DecoderException
                || cause instanceof OutOfMemoryError) {
            result.completeExceptionally(
                    new IOException("the login at " + endpoint + " failed: " + cause.getMessage(), cause));
        } else {
            result.completeExceptionally(cause); // A bug of ours.
        }
    }

    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        received.clear();
    }

    private Exchange answerGreeting(ChannelHandlerContext context, Greeting greeting) throws IOException {
        requireSilence(); // Bytes sent before TLS must not pass for bytes sent inside it.
        int capabilities = wantedCapabilities() & greeting.capabilities();
        boolean overTls = Capabilities.has(capabilities, Capabilities.SSL);
        if (tls != null && !overTls && config.tls().mode() != SourceConfig.SslMode.PREFERRED) {
            throw new IOException("it offers no TLS, but ssl_mode is " + sslMode());
        }
        if (config.compression() != SourceConfig.Compression.NONE && Compressor.agreed(capabilities) == null) {
            throw new IOException(
                    "it does not offer " + config.compression().name().toLowerCase(Locale.ROOT)
                            + " compression; choose another, or allow it in the server's protocol_compression_algorithms");
        }
        ClientAuthentication authentication =
                new ClientAuthentication(greeting, login.password().reveal(), overTls);
        LoginRequest request = new LoginRequest(
                capabilities,
                options.collation(),
                login.user(),
                authentication.proof(),
                options.database(),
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
        result.complete(new SourceChannel(context.channel(), finished.greeting(), finished.capabilities()));
    }

    private void requireSilence() {
        if (received.sizeBytes() > 0) {
            throw new MalformedPacketException("the server sent " + received.sizeBytes() + " bytes out of turn");
        }
    }

    private static void send(ChannelHandlerContext context, int sequence, Consumer<ByteBuf> payload) {
        context.writeAndFlush(PacketWriter.frame(context.alloc(), sequence, payload));
    }
}
