package io.binlogrelay.server.http;

import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.transport.TlsIdentity;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * When a configured certificate file stops working.
 *
 * @param key the config key that names the file
 */
public record CertificateExpiry(String key, Instant time) {
    /**
     * Blocks to read the files. Call it when the config is applied, because the ports keep the certificates that they read
     * then, whatever becomes of the files.
     */
    public static List<CertificateExpiry> of(RelayConfig config) {
        // A chain fails with its first certificate to expire. A file of authorities may hold old ones that nothing
        // uses.
        Comparator<Instant> first = Comparator.naturalOrder();
        Comparator<Instant> last = Comparator.reverseOrder();
        return Stream.of(
                        read("listen.tls_cert", config.listen().tlsCertificate(), first),
                        read("listen.tls_ca", config.listen().tlsCa(), last),
                        read("http.tls_cert", config.http().tlsCertificate(), first),
                        read("source.ssl_cert", config.source().tls().certificate(), first),
                        read("source.ssl_ca", config.source().tls().ca(), last))
                .flatMap(Optional::stream)
                .toList();
    }

    private static Optional<CertificateExpiry> read(String key, @Nullable Path file, Comparator<Instant> order) {
        if (file == null) {
            return Optional.empty();
        }
        try {
            return TlsIdentity.readCertificates(file).stream()
                    .map(certificate -> certificate.getNotAfter().toInstant())
                    .min(order)
                    .map(time -> new CertificateExpiry(key, time));
        } catch (IOException unreadable) {
            // The port or the connection that needs the file fails, and says why.
            return Optional.empty();
        }
    }
}
