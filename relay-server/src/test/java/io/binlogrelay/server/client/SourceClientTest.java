package io.binlogrelay.server.client;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.login.AuthSwitch;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.config.SourceConfig.Compression;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.statemachine.LegalMoves;
import io.binlogrelay.server.transport.Transport;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.channel.EventLoopGroup;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** Against a server that misbehaves. Good ones are the integration tests' part. */
@Timeout(60)
class SourceClientTest {
    private static final Duration LONG = Duration.ofMinutes(5);
    private static final Duration SHORT = Duration.ofMillis(300);

    /** Long enough that even a busy machine has made the connection. */
    private static final Duration STALL = Duration.ofSeconds(2);

    private final EventLoopGroup group = Transport.newGroup("client", 1);
    private ServerSocket server;
    private int port;
    private Socket peer;
    private Credentials login = new Credentials("u", new Secret("p"));

    @BeforeEach
    void listen() throws IOException {
        server = new ServerSocket(0, 1, InetAddress.getByName("127.0.0.1"));
        port = server.getLocalPort();
    }

    @AfterEach
    void stop() throws IOException {
        server.close();
        if (peer != null) {
            peer.close();
        }
        group.shutdownGracefully(0, 5, TimeUnit.SECONDS).syncUninterruptibly();
    }

    @Test
    void aClosedPortAndASilentServerAreNamed() throws IOException {
        assertFails(connect(SslMode.DISABLED, Compression.NONE, SHORT, LONG), "no login at 127.0.0.1:");
        // Bound, so that no other process can take the port, but not listening.
        try (Socket closed = new Socket()) {
            closed.bind(new InetSocketAddress(server.getInetAddress(), 0));
            port = closed.getLocalPort();
            assertFails(connect(SslMode.DISABLED, Compression.NONE, LONG, LONG), "cannot connect to 127.0.0.1:");
        }
    }

    @Test
    void anErrorInPlaceOfTheGreetingKeepsItsCode() throws IOException {
        ServerError full = ServerError.general(1040, "Too many connections");
        CompletableFuture<SourceConnection> attempt = connect(SslMode.DISABLED, Compression.NONE, LONG, LONG);
        peer = server.accept();
        send(0, full::encodeAsGreeting);
        assertThatThrownBy(attempt::join)
                .cause()
                .isInstanceOfSatisfying(
                        ServerErrorException.class, e -> assertThat(e.error()).isEqualTo(full));
    }

    @Test
    void aServerThatIsGoneIsToldFromOneThatStalls() throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(SslMode.DISABLED, Compression.NONE, LONG, LONG);
        server.accept().close();
        assertThatThrownBy(attempt::join).cause().isInstanceOf(ServerGoneException.class);

        assertThatThrownBy(connect(SslMode.DISABLED, Compression.NONE, STALL, LONG)::join)
                .cause()
                .isInstanceOf(LoginStalledException.class);
    }

    @ParameterizedTest
    @EnumSource(names = {"REQUIRED", "VERIFY_CA"})
    void aServerWithoutTheRequiredTlsGetsALoginThatNamesNobody(SslMode mode) throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(mode, Compression.NONE, LONG, LONG);
        greet();
        LoginRequest request = LoginRequest.decode(new Packet(1, readPacket()), Capabilities.BASE);
        assertThat(request.user()).isEmpty();
        assertThat(request.proof()).isEmpty();

        // Not even a server that asks for the password itself gets it.
        send(2, new AuthSwitch("mysql_native_password", new byte[20])::encode);
        assertThat(readPacket()).isEmpty();
        send(4, out -> out.writeZero(7));
        assertFails(attempt, "offers no TLS");
        assertQuits();
    }

    @Test
    void theLoginIsFinishedAtAServerWithoutTheConfiguredCompression() throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(SslMode.PREFERRED, Compression.ZSTD, LONG, LONG);
        peer = server.accept();
        acceptLogin();
        assertFails(attempt, "does not offer zstd");
        assertQuits();
    }

    @Test
    void aPluginThatSendsThePasswordInClearGetsAnEmptyOne() throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(SslMode.PREFERRED, Compression.NONE, LONG, LONG);
        greet();
        readPacket();
        send(2, new AuthSwitch("mysql_clear_password", new byte[0])::encode);
        assertThat(readPacket()).containsExactly(0);
        send(4, ServerError.general(ServerError.ACCESS_DENIED, "Access denied")::encode);
        assertFails(attempt, "does not support (IAM tokens");
    }

    @Test
    void aCancelledLoginIsFinished() throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(SslMode.DISABLED, Compression.NONE, LONG, LONG);
        peer = server.accept();
        attempt.cancel(false);
        acceptLogin();
        assertQuits();
    }

    @Test
    void aLoginThatTookTooLongIsFinished() throws IOException {
        assertFails(connect(SslMode.DISABLED, Compression.NONE, STALL, LONG), "no login at");
        peer = server.accept();
        acceptLogin();
        assertQuits();
    }

    @Test
    void theOldestAbandonedLoginMakesRoom() throws IOException {
        SourceClient client = new SourceClient(group, Runnable::run);
        SourceConfig config = config(SslMode.DISABLED, Compression.NONE, LONG, LONG);
        List<Socket> accepted = new ArrayList<>();
        for (int i = 0; i <= AbandonedLogins.MAX_KEPT; i++) {
            CompletableFuture<SourceConnection> attempt = client.connect(new Endpoint("127.0.0.1", port), config);
            accepted.add(server.accept());
            attempt.cancel(false);
        }
        try (Socket oldest = accepted.remove(0)) {
            oldest.setSoTimeout(30_000); // Less than any abandoned login may wait.
            assertThat(oldest.getInputStream().read()).isEqualTo(-1);
        }
        for (Socket kept : accepted) {
            try (kept) {
                peer = kept;
                acceptLogin();
                assertQuits();
            }
        }
    }

    @Test
    void anIdleConnectionEndsWithQuit() throws IOException {
        logIn(LONG).close();
        assertQuits();
    }

    @Test
    void closingFailsTheCommandsAndQuitsAfterTheOneUnderWay() throws IOException {
        SourceConnection connection = logIn(LONG);
        CompletableFuture<Reply> first = connection.query("SELECT 1");
        CompletableFuture<Reply> second = connection.query("SELECT 2");
        readPacket();
        connection.close();
        assertFails(first, "the connection was closed");
        assertFails(second, "the connection was closed");
        assertQuits();
    }

    @Test
    void aLateReplyFailsEveryWaitingCommand() throws IOException {
        SourceConnection connection = logIn(SHORT);
        CompletableFuture<Reply> first = connection.query("SELECT 1");
        CompletableFuture<Reply> second = connection.query("SELECT 2");
        assertFails(first, "did not answer within 300 ms");
        assertFails(second, "did not answer within 300 ms");
        assertThat(peer.getInputStream().readAllBytes()).asString().endsWith("SELECT 1");
    }

    @Test
    void aMalformedReplyEndsTheConnection() throws IOException {
        CompletableFuture<Reply> reply = logIn(LONG).query("SELECT 1");
        readPacket();
        send(1, out -> out.writeByte(Packet.OK));
        assertFails(reply, "needs 1 bytes");
        assertThat(peer.getInputStream().read()).isEqualTo(-1);
    }

    @Test
    void nonsenseInPlaceOfTheGreetingIsAnIoException() throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(SslMode.DISABLED, Compression.NONE, LONG, LONG);
        peer = server.accept();
        send(0, out -> out.writeByte(10));

        assertThatThrownBy(attempt::join)
                .cause()
                .isInstanceOf(IOException.class)
                .hasMessageContaining("the login at");
    }

    @Test
    void aDumpIsAConnectionsLastCommand() {
        List<ChannelConnection.State> states = List.of(
                new ChannelConnection.Idle(),
                new ChannelConnection.AwaitingReply(null, null, null),
                new ChannelConnection.Dumping(null),
                new ChannelConnection.Closed(null));

        assertThat(LegalMoves.of(states)).isEqualTo("""
                Idle: AwaitingReply Dumping Closed
                AwaitingReply: Idle Closed
                Dumping: Closed
                Closed:
                """);
    }

    @Test
    void aBugInTheLoginIsNotDressedAsAnIoException() throws IOException {
        login = new Credentials("u", null);
        CompletableFuture<SourceConnection> attempt = connect(SslMode.DISABLED, Compression.NONE, LONG, LONG);
        greet();

        assertThatThrownBy(attempt::join).cause().isInstanceOf(NullPointerException.class);
    }

    @Test
    void aCommandAfterTheLoopHasStoppedFailsWithAnIoException() throws IOException {
        SourceConnection connection = logIn(LONG);
        group.shutdownGracefully(0, 5, TimeUnit.SECONDS).syncUninterruptibly();

        assertThatThrownBy(connection.query("SELECT 1")::join).cause().isInstanceOf(IOException.class);
    }

    private CompletableFuture<SourceConnection> connect(
            SslMode mode, Compression compression, Duration connectTimeout, Duration readTimeout) {
        return new SourceClient(group, Runnable::run)
                .connect(new Endpoint("127.0.0.1", port), config(mode, compression, connectTimeout, readTimeout));
    }

    private SourceConfig config(SslMode mode, Compression compression, Duration connectTimeout, Duration readTimeout) {
        SourceConfig.Tls tls = new SourceConfig.Tls(mode, null, null, null);
        return new SourceConfig(
                List.of(), login, tls, compression, false, "", connectTimeout, LONG, readTimeout, LONG, LONG, null);
    }

    private SourceConnection logIn(Duration readTimeout) throws IOException {
        CompletableFuture<SourceConnection> attempt = connect(SslMode.PREFERRED, Compression.NONE, LONG, readTimeout);
        peer = server.accept();
        acceptLogin();
        return attempt.join();
    }

    private void acceptLogin() throws IOException {
        sendGreeting();
        readPacket();
        send(2, out -> out.writeZero(7));
    }

    private void assertQuits() throws IOException {
        assertThat(peer.getInputStream().readAllBytes()).containsExactly(1, 0, 0, 0, CommandCode.QUIT);
    }

    private void greet() throws IOException {
        peer = server.accept();
        sendGreeting();
    }

    private void sendGreeting() throws IOException {
        send(0, new Greeting("8.4.2", 1, new byte[20], Capabilities.BASE, 45, "caching_sha2_password")::encode);
    }

    private void send(int sequence, Consumer<ByteBuf> payload) throws IOException {
        ByteBuf out = Unpooled.buffer();
        new PacketWriter(out, sequence).write(payload);
        peer.getOutputStream().write(ByteBufUtil.getBytes(out));
    }

    private byte[] readPacket() throws IOException {
        byte[] header = peer.getInputStream().readNBytes(4);
        return peer.getInputStream().readNBytes(Unpooled.wrappedBuffer(header).readMediumLE());
    }

    private static void assertFails(CompletableFuture<?> future, String reason) {
        assertThatThrownBy(future::join).cause().hasMessageContaining(reason);
    }
}
