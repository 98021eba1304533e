package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIOException;

import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.transport.SelfSignedCertificate;
import io.binlogrelay.server.transport.ServerTls;
import io.binlogrelay.server.transport.TlsIdentity;
import io.binlogrelay.storage.disk.LocalDisk;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.handler.codec.http.DefaultHttpRequest;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpVersion;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.SocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.Base64;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class HttpGateTest {

    private static final String PASSWORD = "pä:ss";

    @TempDir
    Path folder;

    @AutoClose
    HttpRig rig;

    @BeforeEach
    void askForALogin() throws IOException {
        rig = new HttpRig(folder.resolve("data"), HttpLimits.DEFAULT);
        rig.gate.replace(new HttpAccess(null, new HttpConfig.Login("prom", PasswordHash.of(PASSWORD))));
    }

    @ParameterizedTest
    @ValueSource(strings = {"/", "/status.json", "/metrics", "/absent", "/healthz/../metrics", "/metrics?/healthz"})
    void aRequestWithoutALoginIsChallengedAndIsNoFailure(String path) throws IOException {
        assertThat(HttpRig.readToEnd(rig.ask(path))).startsWith("HTTP/1.1 401 ").contains("www-authenticate: Basic ");
        assertThat(rig.audit.lines()).isEmpty();
    }

    @Test
    void aLoginOverPlainHttpToATlsPortIsOnRecord() throws IOException {
        TlsIdentity identity = SelfSignedCertificate.readOrCreate(folder.resolve("cert"), folder.resolve("key"));
        rig.gate.replace(new HttpAccess(
                ServerTls.context(identity, List.of()), new HttpConfig.Login("prom", PasswordHash.of(PASSWORD))));

        assertThat(HttpRig.readToEnd(rig.ask("/metrics"))).startsWith("HTTP/1.1 400 ");
        assertThat(metrics(basic("prom:" + PASSWORD))).startsWith("HTTP/1.1 400 ");

        assertThat(rig.audit.lines())
                .map(line -> line.get("account") + " " + line.get("cause"))
                .containsExactly("prom tls_required");
    }

    @Test
    void healthChecksStayOpen() throws IOException {
        assertThat(rig.get("/healthz")).isEqualTo("ok\n");
        assertThat(HttpRig.readToEnd(rig.ask("/readyz"))).contains("not ready");
    }

    @Test
    void thePasswordOrTheSavedTokenLetsARequestIn() throws IOException {
        rig.token.save(new LocalDisk(), folder);
        Path token = folder.resolve(HttpConfig.TOKEN_FILE);

        assertThat(metrics(basic("prom:" + PASSWORD))).startsWith("HTTP/1.1 200 ");
        assertThat(metrics("Bearer " + StatusToken.read(token))).startsWith("HTTP/1.1 200 ");
        assertThat(Files.getPosixFilePermissions(token)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void onlyTheTokenMayReloadWithOrWithoutALogin() throws IOException {
        rig.token.save(new LocalDisk(), folder);

        assertThat(reload(basic("prom:" + PASSWORD))).startsWith("HTTP/1.1 403 ");
        rig.gate.replace(new HttpAccess(null, null));
        assertThat(reload("")).startsWith("HTTP/1.1 403 ");
        assertThat(reload("Bearer " + StatusToken.read(folder.resolve(HttpConfig.TOKEN_FILE))))
                .contains("APPLIED");
    }

    @Test
    void aReloadIsOnRecordAndNeedsTlsLikeAnyRequest() throws IOException {
        rig.token.save(new LocalDisk(), folder);
        String token = "Bearer " + StatusToken.read(folder.resolve(HttpConfig.TOKEN_FILE));
        assertThat(reload(token)).contains("APPLIED");
        TlsIdentity identity = SelfSignedCertificate.readOrCreate(folder.resolve("cert"), folder.resolve("key"));
        rig.gate.replace(new HttpAccess(ServerTls.context(identity, List.of()), null));

        assertThat(reload(token)).startsWith("HTTP/1.1 400 ");
        assertThat(rig.audit.lines())
                .map(line -> line.get("event") + " " + line.get("statement") + " " + line.get("result") + " "
                        + line.get("cause"))
                .containsExactly(
                        "admin_statement binlog-relay reload ok null", "http_login_refused null null tls_required");
    }

    @Test
    void onlyTheTokenMayHaveTheSourcesLoginTried() throws IOException {
        assertThat(HttpRig.readToEnd(rig.send(
                        "POST /try-logins HTTP/1.1\r\nAuthorization: " + basic("prom:" + PASSWORD) + "\r\n\r\n")))
                .startsWith("HTTP/1.1 403 ");
    }

    @Test
    void noOtherFilePassesForTheToken() throws IOException {
        rig.token.save(new LocalDisk(), folder);
        Path link = Files.createSymbolicLink(folder.resolve("link"), folder.resolve(HttpConfig.TOKEN_FILE));
        Path other = Files.writeString(folder.resolve("other"), "x\n".repeat(32));

        assertThatIOException().isThrownBy(() -> StatusToken.read(link));
        assertThatIOException().isThrownBy(() -> StatusToken.read(other)).withMessageContaining("damaged");
    }

    @Test
    void failuresLookAlikeAndOnlyTheTrailTellsThemApart() throws IOException {
        String first = metrics(basic("prom:hunter2"));

        assertThat(first).startsWith("HTTP/1.1 401 ");
        for (String other :
                new String[] {basic("x\n:" + PASSWORD), "Bearer hunter2", "Basic hunter2!", basic("hunter2")}) {
            assertThat(metrics(other)).isEqualTo(first);
        }
        assertThat(rig.audit.lines())
                .map(line -> line.get("event") + " " + line.get("account") + " " + line.get("cause"))
                .containsExactly(
                        "http_login_refused prom wrong_password",
                        "http_login_refused x\n unknown_account",
                        "http_login_refused null wrong_token",
                        "http_login_refused null malformed",
                        "http_login_refused null malformed");
        assertThat(rig.audit.text()).doesNotContain("hunter2");
        assertThat(rig.counters.get(Counter.FAILED_LOGINS)).isEqualTo(5);
    }

    @Test
    void repeatedFailuresWaitAndAGoodLoginDoesNot() {
        EmbeddedChannel channel = new EmbeddedChannel() {
            @Override
            protected SocketAddress remoteAddress0() {
                return new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);
            }
        };
        channel.freezeTime();
        CompletableFuture<HttpReply> last = null;
        for (int i = 0; i < 10; i++) {
            last = rig.gate.refusal(request(basic("prom:wrong")), channel);
        }
        CompletableFuture<HttpReply> wrongToken = rig.gate.refusalOfCommand(request("Bearer wrong"), channel);
        channel.runPendingTasks();
        assertThat(last).isNotDone();
        assertThat(wrongToken).isNotDone();
        assertThat(rig.gate.refusal(request(basic("prom:" + PASSWORD)), channel))
                .isNull();
        channel.advanceTimeBy(3, TimeUnit.SECONDS);
        channel.runPendingTasks();
        assertThat(last).isCompleted();
    }

    private String metrics(String authorization) throws IOException {
        return HttpRig.readToEnd(rig.send("GET /metrics HTTP/1.1\r\nAuthorization: " + authorization + "\r\n\r\n"));
    }

    private String reload(String authorization) throws IOException {
        return HttpRig.readToEnd(rig.send("POST /reload HTTP/1.1\r\nAuthorization: " + authorization + "\r\n\r\n"));
    }

    private static HttpRequest request(String authorization) {
        HttpRequest request = new DefaultHttpRequest(HttpVersion.HTTP_1_1, HttpMethod.GET, "/");
        request.headers().set("Authorization", authorization);
        return request;
    }

    private static String basic(String pair) {
        return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
    }
}
