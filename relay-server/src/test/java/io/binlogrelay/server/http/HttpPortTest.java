package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.binlogrelay.server.status.SessionStatus;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.net.Socket;
import java.net.SocketException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import java.util.zip.GZIPInputStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class HttpPortTest {
    private static final Duration LONG = Duration.ofMinutes(5);
    private static final Duration BRIEF = Duration.ofMillis(200);
    /** More than the kernel buffers for a client that does not read. */
    private static final int HUGE_BYTES = 12 << 20;

    @TempDir
    Path dataDir;

    @AutoClose
    private HttpRig rig;

    static Stream<Arguments> requests() {
        return Stream.of(
                arguments("GET /healthz HTTP/1.0\r\n\r\n", 200, "ok\n"),
                arguments("OPTIONS /healthz HTTP/1.0\r\n\r\n", 200, "ok\n"),
                arguments("GET /healthz?x=%zz HTTP/1.1\r\n\r\n", 200, "ok\n"),
                arguments("GET /healthz HTTP/1.1\r\n\r\nGET /readyz HTTP/1.1\r\n\r\n", 200, "ok\n"),
                arguments("HEAD /metrics HTTP/1.1\r\n\r\n", 200, "\r\n\r\n"),
                arguments("GET /readyz HTTP/1.1\r\n\r\n", 503, "from the source yet\n"),
                arguments("GET /page.js HTTP/1.1\r\n\r\n", 404, "/healthz /readyz\n"),
                arguments("POST / HTTP/1.1\r\nContent-Length: 2\r\n\r\nhi", 405, "use GET\n"),
                arguments("GET /" + "x".repeat(5000) + " HTTP/1.1\r\n\r\n", 414, "over 4096 bytes\n"),
                arguments("GET / HTTP/1.1\r\nCookie: " + "x".repeat(33_000) + "\r\n\r\n", 431, "over 32768 bytes\n"),
                arguments("SELECT 1 FROM dual;\r\n\r\n", 400, "not plain HTTP\n"));
    }

    @ParameterizedTest(name = "{index}: {1}")
    @MethodSource("requests")
    void answersOnceAndCloses(String request, int status, String ending) throws IOException {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
        Socket client = rig.send(request);
        client.shutdownOutput();

        assertThat(HttpRig.readToEnd(client))
                .startsWith("HTTP/1.1 " + status)
                .containsOnlyOnce("HTTP/1.1 ")
                .endsWith(ending);
    }

    @Test
    void isNotReadyWhileTheMysqlPortIsClosed() throws IOException {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
        rig.listening = false;
        assertThat(HttpRig.readToEnd(rig.ask("/readyz")))
                .startsWith("HTTP/1.1 503")
                .endsWith("starting or stopping\n");
    }

    @Test
    void gzipsOnlyForThoseWhoAcceptIt() throws IOException {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
        String request = "GET /metrics HTTP/1.1\r\nAccept-Encoding: %s\r\n\r\n";
        byte[] reply =
                rig.send(request.formatted("br, gzip;q=0.5")).getInputStream().readAllBytes();
        int body = new String(reply, ISO_8859_1).indexOf("\r\n\r\n") + 4;

        assertThat(new GZIPInputStream(new ByteArrayInputStream(reply, body, reply.length)))
                .asString(UTF_8)
                .contains("binlog_relay_ready 0");
        assertThat(HttpRig.readToEnd(rig.send(request.formatted("gzip;q=0, br"))))
                .contains("binlog_relay_ready 0");
    }

    @Test
    void healthChecksPassWhileAReportIsBeingBuilt() throws Exception {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
        CompletableFuture<String> builder = new CompletableFuture<>();
        CompletableFuture<List<SessionStatus>> sessions = new CompletableFuture<>();
        rig.sessions = () -> {
            builder.complete(Thread.currentThread().getName());
            return sessions.join();
        };
        Socket waiting = rig.ask("/status.json");

        assertThat(builder.get(20, TimeUnit.SECONDS)).startsWith("http-report");
        assertThat(rig.get("/healthz")).isEqualTo("ok\n");
        sessions.complete(List.of());
        assertThat(HttpRig.readToEnd(waiting)).startsWith("HTTP/1.1 200");
    }

    @Test
    void aReportThatFailsIsA500AndTheNextOneWorks() throws IOException {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
        rig.sessions = () -> {
            throw new IllegalStateException("expected by the test");
        };
        assertThat(HttpRig.readToEnd(rig.ask("/metrics"))).startsWith("HTTP/1.1 500");
        rig.connected();
        assertThat(rig.get("/metrics")).contains("binlog_relay_ready");
    }

    @Test
    void idleConnectionsMakeRoomForAHealthCheck() throws IOException {
        rig = new HttpRig(dataDir, new HttpLimits(2, 1 << 20, LONG, LONG));
        Socket oldest = rig.send("");
        Socket newer = rig.send("GET /healthz HTTP/1.1\r\n");

        assertThat(rig.get("/healthz")).isEqualTo("ok\n");
        assertThat(HttpRig.readToEnd(oldest)).isEmpty();
        newer.getOutputStream().write("\r\n".getBytes(UTF_8));
        assertThat(HttpRig.readToEnd(newer)).endsWith("ok\n");
    }

    @Test
    void closesAClientThatNeverFinishesAsking() throws IOException {
        rig = new HttpRig(dataDir, new HttpLimits(8, 1 << 20, BRIEF, LONG));
        assertThat(readToEndOrReset(rig.send("GET /healthz HTTP/1.1\r\nHost: ")))
                .isEmpty();
    }

    /** On a slow machine the time is up before the port has read anything, and a close with unread bytes is a reset. */
    private static String readToEndOrReset(Socket socket) throws IOException {
        try {
            return HttpRig.readToEnd(socket);
        } catch (SocketException reset) {
            return "";
        }
    }

    @Test
    void closesAClientWhoseReplyTakesTooLong() throws IOException {
        rig = new HttpRig(dataDir, new HttpLimits(8, 1 << 20, LONG, BRIEF));
        CompletableFuture<List<SessionStatus>> sessions = new CompletableFuture<>();
        rig.sessions = sessions::join;
        assertThat(HttpRig.readToEnd(rig.ask("/status.json"))).isEmpty();
        sessions.complete(List.of());
    }

    @Test
    void dropsAStuckReaderToBoundTheBytesHeld() throws IOException {
        rig = new HttpRig(dataDir, new HttpLimits(8, HUGE_BYTES * 3 / 2, LONG, LONG));
        rig.connected(HttpRig.consumer(1, "x".repeat(HUGE_BYTES), 1, 0L));
        Socket stuck = rig.ask("/status.json");
        assertThat(stuck.getInputStream().read()).isEqualTo('H');

        assertThat(rig.get("/status.json").length()).isGreaterThan(HUGE_BYTES);
        assertThat(HttpRig.readToEnd(stuck).length()).isLessThan(HUGE_BYTES);
    }

    @Test
    void aPortInUseNamesTheSetting() throws IOException {
        rig = new HttpRig(dataDir, HttpLimits.DEFAULT);
        assertThatThrownBy(() -> rig.listen(rig.port()))
                .hasMessageContainingAll("127.0.0.1:" + rig.port(), "http.address");
    }
}
