package io.binlogrelay.server.downstream;

import static io.binlogrelay.server.downstream.ListenerRig.PASSWORD;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.login.AuthPlugin;
import io.binlogrelay.protocol.login.ClientAuthentication;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.SourceConfig.Compression;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.config.SourceConfig.Tls;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.transport.SelfSignedCertificate;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.time.Duration;
import java.util.HexFormat;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ListenerLoginTest {
    /** Shared, so that one key is made for all tests. */
    @TempDir
    static Path dataDir;

    @AutoClose
    final ListenerRig rig = new ListenerRig(dataDir);

    @Test
    void greetsAsTheSourceWithSha2AndTls() throws IOException {
        Greeting greeting = Greeting.decode(rig.connect().read());
        assertThat(greeting.version()).isEqualTo("8.4.2-relay");
        assertThat(greeting.plugin()).isEqualTo("caching_sha2_password");
        assertThat(Capabilities.has(greeting.capabilities(), Capabilities.SSL)).isTrue();
        assertThat(Greeting.decode(rig.connect().read()).nonce()).isNotEqualTo(greeting.nonce());
        assertThat(Files.getPosixFilePermissions(dataDir.resolve("tls-key.pem")))
                .isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @ParameterizedTest
    @CsvSource({"mysql_native_password, 0", "caching_sha2_password, 20", "sha256_password, 1"})
    void switchesOtherClientsToNative(String plugin, int proofBytes) throws IOException {
        RawClient client = rig.connect();
        ClientAuthentication authentication = new ClientAuthentication(Greeting.decode(client.read()), PASSWORD, false);
        client.sendLogin("user", plugin, new byte[proofBytes]);
        byte[] proof = authentication.answer(client.read());
        assertThat(authentication.plugin()).isEqualTo(AuthPlugin.NATIVE);
        client.send(RawClient.framed(3, out -> out.writeBytes(proof)));
        assertThat(client.read()).extracting(Packet::type, Packet::sequence).containsExactly(Packet.OK, 4);
    }

    @Test
    void onlyTheLogTellsRefusalsApart() throws IOException {
        rig.accounts.add(ListenerRig.account("far", false, false, "10.0.0.0/8", "::1/128"));
        rig.accounts.add(ListenerRig.account("near", false, false, "10.0.0.0/8", "127.0.0.0/8"));
        for (String[] login :
                new String[][] {{"user", "wrong"}, {"no\nbody", PASSWORD}, {"nobody", "?"}, {"far", PASSWORD}}) {
            assertThatThrownBy(() -> rig.connect().logIn(login[0], login[1]))
                    .hasMessage(
                            "error 1045 (28000): Access denied for user '%s'@'127.0.0.1' (using password: YES)",
                            login[0].replace('\n', '?'));
        }
        rig.connect().logIn("near", PASSWORD);
        assertThat(rig.counters.get(Counter.FAILED_LOGINS)).isEqualTo(4);
        assertThat(rig.operatorLog.recent())
                .map(OperatorLog.Entry::message)
                .satisfiesExactly(
                        fourth -> assertThat(fourth).contains("allowed_networks"),
                        second -> assertThat(second).contains("'no?body'", "no such account"),
                        first -> assertThat(first).contains("wrong password"));
    }

    /** On channels whose clocks stand still, so that the refusal's delay cannot run out during the good login. */
    @Test
    void aGoodLoginOvertakesThrottledRefusalsFromItsAddress() throws IOException {
        rig.maxConcurrentLogins = 1;
        rig.start();
        EmbeddedChannel last = null;
        for (int i = 1; i <= 10; i++) {
            last = logInWithFrozenClock("wrong");
        }
        assertThat(rig.counters.get(Counter.FAILED_LOGINS)).isEqualTo(10);
        EmbeddedChannel good = logInWithFrozenClock(PASSWORD);
        assertThat(rig.sessions.list())
                .filteredOn(each -> "user".equals(each.user()))
                .hasSize(1);
        assertThat(last.outboundMessages()).isEmpty();
        last.advanceTimeBy(3, TimeUnit.SECONDS);
        last.runPendingTasks();
        assertThat(ServerError.decode(nextPacket(last).payload()).code()).isEqualTo(1045);
        good.finishAndReleaseAll();
    }

    @Test
    void requireTlsRefusesAPlainLogin() throws IOException {
        rig.accounts.add(ListenerRig.account("strict", false, true));
        assertRefused(3159, () -> rig.connect().logIn("strict", PASSWORD));
        SourceConnection secure = rig.connect("strict", new Tls(SslMode.REQUIRED, null, null, null), Compression.NONE);
        assertThat(rig.sessions.find(secure.greeting().connectionId()).tls()).isTrue();
    }

    @Test
    void anEmptyStoreLetsOnlyAdminsIn() throws IOException {
        rig.hasBinlog = false;
        assertRefused(1040, rig::loggedIn);
        rig.connect().logIn("admin", PASSWORD);
        rig.hasBinlog = true;
        rig.loggedIn();
    }

    @Test
    void pastTheConnectionLimitTheAnswerIs1040UntilOneLeaves() throws IOException {
        rig.maxConnections = 2;
        RawClient first = rig.loggedIn();
        rig.loggedIn();
        assertRefused(1040, rig::loggedIn);
        assertThat(rig.operatorLog.recent()).singleElement().asString().contains("listen.max_connections");
        first.close();
        await().ignoreExceptions().until(() -> rig.loggedIn() != null);
    }

    @Test
    void halfOpenLoginsGiveUpTheirTurnAndThenTheirPlace() throws IOException {
        rig.maxConnections = 3;
        rig.maxConcurrentLogins = 1;
        RawClient oldest = rig.connect();
        oldest.read();
        rig.connect().read();
        rig.loggedIn();
        await().ignoreExceptions().until(() -> rig.loggedIn() != null);
        oldest.assertClosed();
    }

    @Test
    void aSilentClientIsClosedAtTheLoginTimeout() throws IOException {
        rig.loginTimeout = Duration.ofMillis(300);
        rig.start();
        EmbeddedChannel client = connectWithFrozenClock();
        assertThat(Greeting.decode(nextPacket(client)).version()).isEqualTo("8.4.2-relay");
        for (int millis = 0; millis < 300; millis++) {
            assertThat(client.isOpen()).as("open after %d ms", millis).isTrue();
            client.advanceTimeBy(1, TimeUnit.MILLISECONDS);
            client.runPendingTasks();
        }
        assertThat(client.isOpen()).isFalse();
        assertThat(client.outboundMessages()).isEmpty();
        assertThat(rig.sessions.list()).isEmpty();
    }

    @ParameterizedTest
    @CsvSource({"ffffff01, over the limit of 16384", "0300000105a2bf, needs 4 bytes", "474554202f20, over the limit"})
    void aBadLoginPacketIsRefusedAtOnce(String hex, String reason) throws IOException {
        RawClient client = rig.connect();
        client.read();
        client.send(HexFormat.of().parseHex(hex));
        assertThat(client.readError().toString()).contains("1043", reason);
        client.assertClosed();
    }

    @Test
    void aLoginSentWithTheTlsRequestDoesNotCountAsEncrypted() throws IOException {
        rig.accounts.add(ListenerRig.account("strict", false, true));
        RawClient client = rig.connect();
        Greeting greeting = Greeting.decode(client.read());
        byte[] proof = AuthPlugin.CACHING_SHA2.proof(PASSWORD, greeting.nonce());
        LoginRequest request = new LoginRequest(
                Capabilities.BASE | Capabilities.SSL, 45, "strict", proof, "", greeting.plugin(), Map.of());
        client.send(ByteBufUtil.getBytes(Unpooled.wrappedBuffer(
                RawClient.framed(1, request::encodeTlsRequest), RawClient.framed(2, request::encode))));
        client.assertClosed();
        await().until(() -> rig.counters.get(Counter.FAILED_LOGINS) == 1);
    }

    @Test
    void aReloadChangesNewLoginsOnlyAndABadOneNothing(@TempDir Path folder) throws IOException {
        RawClient before = rig.loggedIn();
        rig.accounts.set(0, ListenerRig.account("newcomer", false, false));
        rig.certificate = folder.resolve("cert.pem");
        rig.key = folder.resolve("key.pem");
        assertThatThrownBy(() -> rig.logins.prepareReload(rig.config()).run())
                .hasMessageContaining("cert.pem does not exist");
        rig.loggedIn();

        SelfSignedCertificate.readOrCreate(rig.certificate, rig.key);
        Tls pinned = new Tls(SslMode.VERIFY_CA, rig.certificate, null, null);
        assertThatThrownBy(() -> rig.connect("user", pinned, Compression.NONE)).hasMessageContaining("TLS with");
        rig.logins.prepareReload(rig.config()).run();
        rig.connect("newcomer", pinned, Compression.NONE);
        assertRefused(1045, rig::loggedIn);
        before.command(CommandCode.PING);
        assertThat(before.readReplies()).containsExactly(Reply.OK);
    }

    @Test
    void aRestartKeepsTheCertificateAndRepeatsNoConnectionId() throws IOException {
        long before = rig.connect().logIn("user", PASSWORD);
        String certificate = Files.readString(dataDir.resolve("tls-certificate.pem"));
        rig.listener.close();
        await().until(() -> rig.sessions.list().isEmpty());
        rig.start();
        assertThat(rig.connect().logIn("user", PASSWORD)).isGreaterThan(before);
        assertThat(dataDir.resolve("tls-certificate.pem")).hasContent(certificate);
    }

    private EmbeddedChannel connectWithFrozenClock() {
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.freezeTime();
        channel.config().setAllocator(new UnpooledByteBufAllocator(false, true));
        rig.logins.begin(
                rig.sessions.add(channel, new InetSocketAddress(InetAddress.getLoopbackAddress(), 1), rig.ids));
        channel.pipeline().fireChannelActive();
        channel.runPendingTasks();
        return channel;
    }

    private EmbeddedChannel logInWithFrozenClock(String password) {
        EmbeddedChannel channel = connectWithFrozenClock();
        Greeting greeting = Greeting.decode(nextPacket(channel));
        byte[] proof = AuthPlugin.CACHING_SHA2.proof(password, greeting.nonce());
        LoginRequest request = new LoginRequest(Capabilities.BASE, 45, "user", proof, "", greeting.plugin(), Map.of());
        channel.writeInbound(Unpooled.wrappedBuffer(RawClient.framed(1, request::encode)));
        return channel;
    }

    private static Packet nextPacket(EmbeddedChannel channel) {
        ByteBuf framed = channel.readOutbound();
        Packet packet = new Packet(framed.getByte(3), ByteBufUtil.getBytes(framed.skipBytes(Packet.HEADER_BYTES)));
        framed.release();
        return packet;
    }

    private static void assertRefused(int code, ThrowingCallable login) {
        assertThatThrownBy(login)
                .isInstanceOfSatisfying(
                        ServerErrorException.class,
                        e -> assertThat(e.error().code()).isEqualTo(code));
    }
}
