package io.binlogrelay.server.reason;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.binlogrelay.server.transport.Transport;
import io.netty.bootstrap.Bootstrap;
import io.netty.channel.ChannelInboundHandlerAdapter;
import io.netty.channel.EventLoopGroup;
import io.netty.handler.codec.DecoderException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLHandshakeException;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ReasonTest {
    private static final InetAddress LOOPBACK = InetAddress.getLoopbackAddress();

    @Test
    void aRefusedConnectionReadsTheSameFromNettyAndFromTheJdk() throws IOException {
        EventLoopGroup loop = Transport.newGroup("test", 1);
        // Bound, so that nobody else gets the port, but not listening.
        try (Socket held = new Socket()) {
            held.bind(new InetSocketAddress(LOOPBACK, 0));
            Throwable ofNetty = new Bootstrap()
                    .group(loop)
                    .channel(Transport.socketChannel())
                    .handler(new ChannelInboundHandlerAdapter())
                    .connect(held.getLocalSocketAddress())
                    .awaitUninterruptibly()
                    .cause();

            assertThat(Reason.of(ofNetty))
                    .isEqualTo("nothing listens on that port, or a firewall rejects the connection")
                    .isEqualTo(reasonOf(() -> new Socket(LOOPBACK, held.getLocalPort()).close()));
        } finally {
            loop.shutdownGracefully(0, 1, TimeUnit.SECONDS).syncUninterruptibly();
        }
    }

    @Test
    void aPortInUse() throws IOException {
        try (ServerSocket taken = new ServerSocket(0, 1, LOOPBACK)) {
            assertThat(reasonOf(() -> new ServerSocket(taken.getLocalPort(), 1, LOOPBACK).close()))
                    .isEqualTo("the address is in use");
        }
    }

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", textBlock = """
            recvAddress(..) failed with error(-104): Connection reset by peer => the other end reset the connection
            writevAddresses(..) failed: Broken pipe => the other end closed the connection
            finishConnect(..) failed with error(-101): Network is unreachable: /10.0.0.1:3306 => there is no route to that host
            bind(..) failed with error(-13): Permission denied => Permission denied
            No space left on device => No space left on device
            """)
    void aSystemCallIsNeverNamed(String message, String reason) {
        assertThat(Reason.of(ofLibrary(new IOException(message)))).isEqualTo(reason);
    }

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", textBlock = """
            Received fatal alert: unknown_ca => refused the certificate
            error:10000418:SSL routines:OPENSSL_internal:TLSV1_ALERT_UNKNOWN_CA => refused the certificate
            error:1000045c:SSL routines:OPENSSL_internal:TLSV1_ALERT_CERTIFICATE_REQUIRED => demands a certificate
            Received fatal alert: protocol_version => no TLS version
            """)
    void anAlertOfTls(String message, String reason) {
        assertThat(Reason.of(new DecoderException(ofLibrary(new SSLHandshakeException(message)))))
                .contains(reason);
    }

    @Test
    void whatIsWrongWithACertificate() {
        assertThat(ofHandshake(new CertificateException(new CertPathBuilderException("PKIX"))))
                .endsWith("not signed by a trusted CA");
        assertThat(ofHandshake(
                        new CertificateException(new CertPathValidatorException(new CertificateExpiredException()))))
                .endsWith("has expired");
        assertThat(ofHandshake(new CertificateException("No name matching db1 found")))
                .endsWith("another host name");
    }

    @Test
    void theRelaysOwnObjectionToACertificatePassesThroughTheHandshakesError() {
        Throwable own = new CertificateException("it is not the one in http.tls_cert");

        assertThat(Reason.of(ofLibrary(new SSLHandshakeException("wrapped").initCause(own))))
                .isEqualTo(own.getMessage());
    }

    @Test
    void aFileErrorHasItsCauseBesideThePath(@TempDir Path folder) throws IOException {
        Path file = Files.write(folder.resolve("a"), new byte[] {-1});

        assertThat(reasonOf(() -> Files.size(folder.resolve("b")))).isEqualTo(folder + "/b: no such file or folder");
        assertThat(reasonOf(() -> Files.createDirectory(file)))
                .isEqualTo(file + ": something of that name is in the way");
        assertThat(reasonOf(() -> Files.delete(folder))).isEqualTo(folder + ": the folder is not empty");
        assertThat(reasonOf(() -> Files.readString(file))).isEqualTo("it is not UTF-8 text");
    }

    @Test
    void theRelaysOwnMessagePassesThroughItsWrappers() {
        IOException own = new IOException("cannot connect to db1: timed out");

        assertThat(Reason.of(new CompletionException(new UncheckedIOException(own))))
                .isEqualTo(own.getMessage());
    }

    @Test
    void noOtherMessageOfALibraryPasses() {
        assertThat(reasonOf(() -> Long.valueOf("x"))).isEqualTo("a number is malformed or too large");
        assertThat(reasonOf(() -> UUID.fromString("x"))).isEqualTo("it is malformed");
        assertThat(reasonOf(() -> new CompletableFuture<>().get(0, TimeUnit.SECONDS)))
                .isEqualTo("it took too long");
        assertThat(Reason.of(ofLibrary(new IllegalStateException("refCnt: 0")))).startsWith("an unforeseen error");
    }

    private static String reasonOf(ThrowingCallable failing) {
        return Reason.of(catchThrowable(failing));
    }

    private static String ofHandshake(CertificateException objection) {
        return Reason.of(
                ofLibrary(new SSLHandshakeException("General OpenSslEngine problem").initCause(ofLibrary(objection))));
    }

    private static Throwable ofLibrary(Throwable made) {
        made.setStackTrace(new StackTraceElement[] {new StackTraceElement("io.netty.Some", "method", null, 0)});
        return made;
    }
}
