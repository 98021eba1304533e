package io.binlogrelay.server.downstream.login;

import io.binlogrelay.protocol.login.AuthPlugin;
import io.binlogrelay.protocol.login.AuthSwitch;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketBuffer;
import io.binlogrelay.protocol.packet.PacketTooLargeException;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyWriter;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.downstream.command.CommandService;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.sql.Caller;
import io.netty.buffer.ByteBuf;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.handler.codec.DecoderException;
import io.netty.handler.ssl.SslHandler;
import java.io.IOException;
import java.security.SecureRandom;
import java.time.Duration;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import java.util.function.Supplier;
import javax.net.ssl.SSLSession;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Leads a connection from its accept to the OK, then hands it to the {@link CommandService}. The relay knows the passwords,
 * so a proof is always enough: no client has to send its password or fetch a key.
 */
final class LoginHandler extends ChannelInboundHandlerAdapter implements Admission.Applicant {
    /** MySQL allows 64 KiB of connection attributes. Real clients send a few hundred bytes, and this is pre-login. */
    static final int MAX_PACKET_BYTES = 16 * 1024;

    private static final Logger LOG = LoggerFactory.getLogger(LoginHandler.class);
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final long TURN_MS = 100;
    private static final int MAX_NAME_CHARS = 128;
    private static final int NATIVE_PROOF_BYTES = 20;
    /** A dump's whole step is encrypted into one buffer; by default each 16 KiB would get its own. */
    private static final int TLS_WRAP_BYTES = 512 * 1024;

    private static final int SHA2_PROOF_BYTES = 32;

    private sealed interface Stage {}

    private record Waiting() implements Stage {}

    private record Greeted(Greeting greeting) implements Stage {}

    private record Switched(LoginRequest request, byte[] nonce) implements Stage {}

    private record Over() implements Stage {}

    private final ClientConnection session;
    private final Channel channel;
    private final Admission admission;
    private final Authenticator authenticator;
    private final Supplier<String> sourceVersion;
    private final CommandService commands;
    private final Duration timeout;
    private final PacketBuffer received = new PacketBuffer();
    private Stage stage = new Waiting();
    private int nextSequence;
    private @Nullable ScheduledFuture<?> timer;

    LoginHandler(
            ClientConnection session,
            Admission admission,
            Authenticator authenticator,
            Supplier<String> sourceVersion,
            CommandService commands,
            Duration timeout) {
        this.session = session;
        this.channel = session.channel();
        this.admission = admission;
        this.authenticator = authenticator;
        this.sourceVersion = sourceVersion;
        this.commands = commands;
        this.timeout = timeout;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        authenticator.countConnection();
        if (admission.enter(this)) {
            after(timeout.toMillis(), () -> refuse(authenticator.crowded("listen.max_concurrent_logins")));
        } else {
            refuse(authenticator.crowded("listen.max_connections"));
        }
    }

    @Override
    public void turnCame() {
        channel.eventLoop().execute(this::greet);
    }

    @Override
    public void displaced() {
        channel.close();
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object message) {
        received.add(context.alloc(), (ByteBuf) message);
        if (stage instanceof Waiting) {
            throw new MalformedPacketException("the client spoke before the greeting");
        }
        Packet packet;
        while (!(stage instanceof Over) && (packet = received.next(MAX_PACKET_BYTES)) != null) {
            nextSequence = packet.nextSequence();
            if (stage instanceof Switched switched) {
                judge(switched.request(), AuthPlugin.NATIVE, packet.payload(), switched.nonce());
            } else if (LoginRequest.asksForTls(packet) && tls() == null) {
                channel.pipeline().addFirst(newTlsHandler());
                channel.pipeline().fireChannelRead(received.takeAll()); // The handshake's start may be here already.
            } else if (stage instanceof Greeted greeted) {
                onRequest(LoginRequest.decode(packet, greeted.greeting().capabilities()), greeted.greeting());
            }
        }
        if (stage instanceof Over) {
            received.clear();
        }
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        LOG.debug("The login on {} failed: {}", session, cause.toString());
        if (cause instanceof MalformedPacketException && !(stage instanceof Over)) {
            if (cause instanceof PacketTooLargeException tooLarge) {
                nextSequence = tooLarge.nextSequence();
            }
            refuse(authenticator.badHandshake(String.valueOf(cause.getMessage())));
            return;
        }
        if (cause instanceof DecoderException && !(stage instanceof Over)) {
            authenticator.tlsFailed(session.address());
        } else if (!(cause instanceof IOException) && !(stage instanceof Over)) {
            LOG.error("Closing {} after an internal error", session, cause);
        }
        stage = new Over();
        channel.close();
    }

    /** After the close as well as after the handover. */
    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        stage = new Over();
        cancelTimer();
        received.clear();
        admission.leave(this);
    }

    private void greet() {
        if (!(stage instanceof Waiting)) {
            return;
        }
        GreetingOffer offer = GreetingOffer.mirroring(sourceVersion.get());
        Greeting greeting = new Greeting(
                offer.version(),
                session.id(),
                Greeting.newNonce(RANDOM),
                offer.capabilities(),
                ReplyWriter.UTF8_COLLATION,
                AuthPlugin.CACHING_SHA2.wireName());
        stage = new Greeted(greeting);
        send(greeting::encode);
        nextSequence++; // A refusal from here on answers the client's packet.
        after(TURN_MS, () -> {
            admission.endTurn(this);
            after(timeout.toMillis() - TURN_MS, this::timeOut);
        });
    }

    private void timeOut() {
        LOG.debug("Closing {}: no login within {} ms", session, timeout.toMillis());
        channel.close();
    }

    private SslHandler newTlsHandler() {
        SslHandler handler = authenticator.tls().newHandler(channel.alloc());
        handler.setWrapDataSize(TLS_WRAP_BYTES);
        handler.setHandshakeTimeoutMillis(0); // The login's own timeout covers it.
        return handler;
    }

    /** Goes by the proof's size too: old clients send none, or a native one under the greeting's plugin name. */
    private void onRequest(LoginRequest request, Greeting greeting) {
        AuthPlugin plugin = AuthPlugin.named(request.plugin());
        int proofBytes = request.proof().length;
        if (request.database().length() > MAX_NAME_CHARS) {
            throw new MalformedPacketException("the database name is over " + MAX_NAME_CHARS + " characters");
        }
        if (plugin == AuthPlugin.CACHING_SHA2 && (proofBytes == SHA2_PROOF_BYTES || proofBytes <= 1)) {
            judge(request, AuthPlugin.CACHING_SHA2, request.proof(), greeting.nonce());
        } else if ((plugin == AuthPlugin.NATIVE && proofBytes == NATIVE_PROOF_BYTES)
                || !Capabilities.has(request.capabilities(), Capabilities.PLUGIN_AUTH)) {
            judge(request, AuthPlugin.NATIVE, request.proof(), greeting.nonce());
        } else {
            // The greeting's nonce again: some clients keep using it after a switch.
            stage = new Switched(request, greeting.nonce());
            send(new AuthSwitch(AuthPlugin.NATIVE.wireName(), greeting.nonce())::encode);
        }
    }

    private void judge(LoginRequest request, AuthPlugin plugin, byte[] proof, byte[] nonce) {
        stage = new Over();
        Authenticator.Verdict verdict = authenticator.judge(
                new Authenticator.Claim(request.user(), session.address(), tls() != null, plugin, proof, nonce));
        if (verdict instanceof Authenticator.Refused refused) {
            admission.endTurn(this);
            after(refused.delayMs(), () -> refuse(refused.error()));
        } else if (verdict instanceof Authenticator.Accepted accepted && admission.logIn(this)) {
            // Captures no more than it needs: this handler must not live as long as the connection.
            Admission places = admission;
            channel.closeFuture().addListener(closed -> places.logOut());
            handOver(request, accepted.account(), proof.length == SHA2_PROOF_BYTES);
        }
    }

    private void handOver(LoginRequest request, Account account, boolean bySha2Proof) {
        SSLSession tls = tls();
        Caller caller = new Caller(
                session.id(),
                account,
                session.address(),
                tls == null ? "" : tls.getProtocol(),
                tls == null ? "" : tls.getCipherSuite(),
                Capabilities.has(request.capabilities(), Capabilities.MULTI_STATEMENTS),
                request.database().isEmpty() ? null : request.database());
        String program = request.attributes().getOrDefault("program_name", "");
        session.loggedIn(caller, program.substring(0, Math.min(program.length(), MAX_NAME_CHARS)));
        commands.begin(session, caller, request, status -> sendOk(request, bySha2Proof, status));
        channel.pipeline().context(this).fireChannelRead(received.takeAll());
        channel.pipeline().remove(this);
    }

    private void sendOk(LoginRequest request, boolean bySha2Proof, int status) {
        channel.writeAndFlush(PacketWriter.frameAll(channel.alloc(), nextSequence, packets -> {
            if (bySha2Proof) {
                packets.write(AuthPlugin::encodeProofAccepted);
            }
            new ReplyWriter(packets, request.capabilities()).write(Reply.OK, status);
        }));
    }

    private @Nullable SSLSession tls() {
        SslHandler handler = channel.pipeline().get(SslHandler.class);
        return handler == null ? null : handler.engine().getSession();
    }

    /** So few bytes have been sent that the error fits in the socket's buffer: the close need not wait for it. */
    private void refuse(ServerError error) {
        send(stage instanceof Waiting ? error::encodeAsGreeting : error::encode);
        stage = new Over();
        channel.close();
    }

    private void send(Consumer<ByteBuf> payload) {
        channel.writeAndFlush(PacketWriter.frame(channel.alloc(), nextSequence++, payload));
    }

    private void after(long delayMs, Runnable action) {
        cancelTimer();
        timer = channel.eventLoop().schedule(action, delayMs, TimeUnit.MILLISECONDS);
    }

    private void cancelTimer() {
        if (timer != null) {
            timer.cancel(false);
        }
    }
}
