package io.binlogrelay.server.cli;

import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.KeyStore;
import java.security.SecureRandom;
import java.security.cert.CertificateFactory;
import java.util.concurrent.CompletableFuture;
import javax.net.ssl.SSLContext;
import javax.net.ssl.TrustManager;
import javax.net.ssl.TrustManagerFactory;
import org.apache.logging.log4j.LogManager;

/**
 * Sets libraries up on a second core, before the main thread needs them. Only Log4j and the JDK's security providers are
 * touched: Netty's classes need each other while they initialise, and two threads that did so could deadlock.
 *
 * <p>A failure here is ignored. Whoever needs the library meets it again, and can say what it means.
 */
final class Preload {
    private static volatile CompletableFuture<Void> logging = CompletableFuture.completedFuture(null);

    private Preload() {}

    /** Call before the arguments are parsed, and before Netty has read its settings. */
    static void begin() {
        // The JDK would clear each 4 MiB of a buffer pool, which makes all of it resident however little is used.
        System.getProperties().putIfAbsent("io.netty.tryReflectionSetAccessible", "true");
        // Netty's events for the flight recorder cannot be archived, and loading them slows the start.
        System.getProperties().putIfAbsent("io.netty.jfr.enabled", "false");

        CompletableFuture<Void> configured = new CompletableFuture<>();
        logging = configured;
        inBackground(() -> {
            try {
                LogManager.getContext(false);
            } finally {
                configured.complete(null);
            }
            tls();
        });
    }

    /** Log4j would drop a line that came while another thread configures it. */
    static void awaitLogging() {
        logging.join();
    }

    /** Netty reads the JDK's trusted certificates for the first link to a source, whether or not it needs them. */
    static void trustStore() {
        inBackground(() -> {
            try {
                TrustManagerFactory.getInstance(TrustManagerFactory.getDefaultAlgorithm())
                        .init((KeyStore) null);
            } catch (GeneralSecurityException expected) {
                // See the class comment.
            }
        });
    }

    private static void tls() {
        try {
            new SecureRandom().nextInt();
            CertificateFactory.getInstance("X.509");
            KeyFactory.getInstance("RSA");
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, new TrustManager[0], null);
            context.getDefaultSSLParameters();
        } catch (GeneralSecurityException expected) {
            // See the class comment.
        }
    }

    private static void inBackground(Runnable work) {
        Thread thread = new Thread(work, "preload");
        thread.setDaemon(true);
        thread.start();
    }
}
