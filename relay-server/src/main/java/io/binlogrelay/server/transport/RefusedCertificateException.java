package io.binlogrelay.server.transport;

import io.binlogrelay.server.reason.Reason;
import java.security.cert.CertificateException;
import javax.security.auth.x500.X500Principal;

/** Keeps what is known of a client whose certificate failed the handshake, since its TLS session does not. */
public final class RefusedCertificateException extends CertificateException {
    private static final long serialVersionUID = 1;

    private final X500Principal subject;
    private final String tlsVersion;

    RefusedCertificateException(X500Principal subject, String tlsVersion, CertificateException objection) {
        super(Reason.of(objection), objection);
        this.subject = subject;
        this.tlsVersion = tlsVersion;
    }

    /** Only a claim: nobody trusted vouches for it. */
    public X500Principal subject() {
        return subject;
    }

    public String tlsVersion() {
        return tlsVersion;
    }
}
