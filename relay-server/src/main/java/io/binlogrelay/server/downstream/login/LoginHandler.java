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
import io.binlogrelay.server.downstream.command.CommandService;
import io.binlogrelay.server.downstream.connection.ClientConnection;
import io.binlogrelay.server.downstream.login.LoginStage.Greeted;
import io.binlogrelay.server.downstream.login.LoginStage.Over;
import io.binlogrelay.server.downstream.login.LoginStage.Switched;
import io.binlogrelay.server.downstream.login.LoginStage.Waiting;
import io.binlogrelay.server.reason.Reason;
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
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Leads a connection from its accept to the OK, then hands it to the {@link CommandService}. The relay has the
 * hashes that both plugins need, so it can always check a scrambled proof. No client has to send its password or fetch
 * an RSA key, as caching_sha2_password otherwise demands. Event loop only, but for the calls from {@link Admission}.
 */
final class LoginHandler extends ChannelInboundHandlerAdapter implements Admission.Applicant {
    /** MySQL allows 64 KiB of attributes. Real clients send a few hundred bytes, and this precedes any login. */
    static final int MAX_PACKET_BYTES = 16 * 1024;

    private static final Logger LOG = LoggerFactory.getLogger(LoginHandler.class);
    private static final SecureRandom RANDOM = new SecureRandom();
    private static final String DISPLACED = "displaced";
    private static final long TURN_MS = 100;
    private static final int MAX_NAME_CHARS = 128;
    private static final int NATIVE_PROOF_BYTES = 20;
    /** A dump's whole step is encrypted into one buffer; by default each 16 KiB would get its own. */
    private static final int TLS_WRAP_BYTES = 512 * 1024;

    private static final int SHA2_PROOF_BYTES = 32;

    private final ClientConnection connection;
    private final Channel channel;
    private final Admission admission;
    private final Authenticator authenticator;
    private final LoginRefusals refusals;
    private final Supplier<String> sourceVersion;
    private final CommandService commands;
    private final Duration timeout;
    private final PacketBuffer received = new PacketBuffer();
    private LoginStage stage = new Waiting();
    private int nextSequence;
    private @Nullable ScheduledFuture<?> timer;

    LoginHandler(
            ClientConnection connection,
            Admission admission,
            Authenticator authenticator,
            LoginRefusals refusals,
            Supplier<String> sourceVersion,
            CommandService commands,
            Duration timeout) {
        this.connection = connection;
        this.channel = connection.channel();
        this.admission = admission;
        this.authenticator = authenticator;
        this.refusals = refusals;
        this.sourceVersion = sourceVersion;
        this.commands = commands;
        this.timeout = timeout;
    }

    @Override
    public void channelActive(ChannelHandlerContext context) {
        if (admission.enter(this)) {
            after(timeout.toMillis(), () -> refuse(refusals.crowded(peer(), "listen.max_concurrent_logins")));
        } else {
            refuse(refusals.full(peer()));
        }
    }

    @Override
    public void turnCame() {
        channel.eventLoop().execute(this::greet);
    }

    @Override
    public void displaced() {
        channel.eventLoop().execute(() -> cutShort(DISPLACED));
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
            } else if (LoginRequest.asksForTls(packet) && channel.pipeline().get(SslHandler.class) == null) {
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
        LOG.debug("The login on {} failed: {}", connection, Reason.of(cause));
        if (cause instanceof MalformedPacketException && !(stage instanceof Over)) {
            if (cause instanceof PacketTooLargeException tooLarge) {
                nextSequence = tooLarge.nextSequence();
            }
            refuse(refusals.badHandshake(peer(), Reason.of(cause)));
            return;
        }
        if (cause instanceof DecoderException && !(stage instanceof Over)) {
            refusals.tlsFailed(peer(), cause);
        } else if (!(cause instanceof IOException) && !(stage instanceof Over)) {
            LOG.error("Closing {} after an internal error", connection, cause);
        }
        enter(new Over());
        channel.close();
    }

    /** Runs when the connection closes during the login, and also when the login has succeeded. */
    @Override
    public void handlerRemoved(ChannelHandlerContext context) {
        enter(new Over());
        cancelTimer();
        received.clear();
        admission.leave(this);
    }

    private void greet() {
        if (!(stage instanceof Waiting)) {
            return;
        }
        GreetingOffer offer = GreetingOffer.like(sourceVersion.get());
        Greeting greeting = new Greeting(
                offer.version(),
                connection.id(),
                Greeting.newNonce(RANDOM),
                offer.capabilities(),
                ReplyWriter.UTF8_COLLATION,
                AuthPlugin.CACHING_SHA2.wireName());
        enter(new Greeted(greeting));
        send(greeting::encode);
        nextSequence++; // The client's reply takes the next id, and a refusal follows that.
        after(TURN_MS, () -> {
            admission.endTurn(this);
            after(timeout.toMillis() - TURN_MS, this::timeOut);
        });
    }

    private void timeOut() {
        LOG.debug("Closing {}: no login within {} ms", connection, timeout.toMillis());
        cutShort("timeout");
    }

    private void cutShort(String cause) {
        if (stage instanceof Switched switched) {
            refusals.cutShort(peer(), switched.request().user(), cause);
        }
        channel.close();
    }

    private SslHandler newTlsHandler() {
        SslHandler handler = authenticator.tls().newHandler(channel.alloc());
        handler.setWrapDataSize(TLS_WRAP_BYTES);
        handler.setHandshakeTimeoutMillis(0); // The login's own timeout covers it.
        return handler;
    }

    /**
     * Chooses the plugin by the proof's size as well as by the name. Old clients send no proof, or a
     * mysql_native_password proof under the name that the greeting gave.
     */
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
            enter(new Switched(request, greeting.nonce()));
            send(new AuthSwitch(AuthPlugin.NATIVE.wireName(), greeting.nonce())::encode);
        }
    }

    private void judge(LoginRequest request, AuthPlugin plugin, byte[] proof, byte[] nonce) {
        enter(new Over());
        LoginPeer peer = peer();
        Authenticator.Verdict verdict =
                authenticator.judge(new Authenticator.Claim(request.user(), peer, plugin, proof, nonce));
        if (verdict instanceof Authenticator.Refused refused) {
            admission.endTurn(this);
            after(refused.delayMs(), () -> refuse(refused.error()));
        } else if (verdict instanceof Authenticator.Accepted accepted && admission.logIn(this)) {
            // A local variable, so that the listener does not keep this handler alive as long as the connection.
            Admission places = admission;
            channel.closeFuture().addListener(closed -> places.logOut());
            handOver(request, peer, accepted, proof.length == SHA2_PROOF_BYTES);
        } else {
            refusals.cutShort(peer, request.user(), DISPLACED);
        }
    }

    private void handOver(LoginRequest request, LoginPeer peer, Authenticator.Accepted login, boolean bySha2Proof) {
        Caller caller = new Caller(
                connection.id(),
                login.account(),
                connection.address(),
                peer.tlsVersion(),
                peer.tlsCipher(),
                Capabilities.has(request.capabilities(), Capabilities.MULTI_STATEMENTS),
                request.database().isEmpty() ? null : request.database(),
                login.audit());
        String program = request.attributes().getOrDefault("program_name", "");
        connection.loggedIn(caller, program.substring(0, Math.min(program.length(), MAX_NAME_CHARS)));
        authenticator.loggedIn(connection, peer, login);
        commands.begin(connection, caller, request, status -> sendOk(request, bySha2Proof, status));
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

    private LoginPeer peer() {
        return LoginPeer.of(connection);
    }

    /** So few bytes have been sent that the error fits in the socket's buffer: the close need not wait for it. */
    private void refuse(ServerError error) {
        send(stage instanceof Waiting ? error::encodeAsGreeting : error::encode);
        enter(new Over());
        channel.close();
    }

    private void enter(LoginStage next) {
        assert channel.eventLoop().inEventLoop();
        stage = stage.moveTo(next);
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
