package io.binlogrelay.server.reload;

import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.transport.TlsIdentity;
import java.io.IOException;
import java.nio.file.Path;
import java.security.cert.X509Certificate;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** What the source's TLS files hold, to tell when one was renewed under its old name. A new key comes with a new certificate. */
record SourceCertificates(List<X509Certificate> trusted, List<X509Certificate> own) {
    /** Blocks. */
    static SourceCertificates read(SourceConfig.Tls tls) {
        return new SourceCertificates(certificatesIn(tls.ca()), certificatesIn(tls.certificate()));
    }

    private static List<X509Certificate> certificatesIn(@Nullable Path file) {
        try {
            return file == null ? List.of() : TlsIdentity.readCertificates(file);
        } catch (IOException unreadable) {
            // The login or the reload that needs the file fails, and says why.
            return List.of();
        }
    }
}
