package io.binlogrelay.server.reason;

import static io.binlogrelay.server.reason.Reason.mentions;

import io.netty.handler.ssl.NotSslRecordException;
import java.security.GeneralSecurityException;
import java.security.cert.CertPathBuilderException;
import java.security.cert.CertPathValidatorException;
import java.security.cert.CertificateException;
import java.security.cert.CertificateExpiredException;
import java.security.cert.CertificateNotYetValidException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** The failures of TLS and of certificates. The JDK and BoringSSL both give an alert only as text, by its standard name. */
final class TlsReason {
    private TlsReason() {}

    /** Null if it is of another kind. */
    static @Nullable String of(Throwable failure) {
        if (!(failure instanceof SSLException || failure instanceof GeneralSecurityException)) {
            return null;
        }
        Causes causes = Causes.of(failure);
        if (causes.has(CertificateException.class)) {
            return ofCertificate(causes);
        }
        return failure instanceof SSLException
                ? ofHandshake(causes)
                : "this Java lacks the algorithm, or refuses the key";
    }

    private static String ofCertificate(Causes causes) {
        if (causes.has(CertificateExpiredException.class)) {
            return "the certificate has expired";
        }
        if (causes.has(CertificateNotYetValidException.class)) {
            return "the certificate is not valid yet";
        }
        if (says(causes, "subject alternative", "no name matching")) {
            return "the certificate is for another host name";
        }
        if (says(causes, "key usage", "keyusage")) {
            return "the certificate's key usage does not allow this use";
        }
        if (says(causes, "algorithm constraints")) {
            return "the certificate has a key or signature that Java finds too weak";
        }
        if (causes.has(CertPathBuilderException.class) || causes.has(CertPathValidatorException.class)) {
            return "the certificate is not signed by a trusted CA";
        }
        // TLS wraps what one of the relay's own trust managers has said.
        for (Throwable cause : causes.all()) {
            String message = cause.getMessage();
            if (cause instanceof CertificateException && Reason.isOwn(cause) && message != null) {
                return message;
            }
        }
        return "the certificate cannot be read or is not accepted";
    }

    private static String ofHandshake(Causes causes) {
        if (causes.has(NotSslRecordException.class) || says(causes, "unrecognized ssl", "wrong_version_number")) {
            return "the other end does not speak TLS";
        }
        if (says(causes, "certificate_required")) {
            return "the other end demands a certificate";
        }
        if (says(causes, "unknown_ca", "bad_certificate", "certificate_unknown", "certificate_expired")) {
            return "the other end refused the certificate that it was shown";
        }
        if (says(causes, "protocol", "handshake_failure", "cipher")) {
            return "the two ends found no TLS version, cipher or certificate that suits both";
        }
        if (says(causes, "bad_record_mac", "decrypt", "tag mismatch")) {
            return "encrypted bytes were changed on their way";
        }
        return says(causes, "timed out") ? "the TLS handshake took too long" : "the TLS connection broke off";
    }

    private static boolean says(Causes causes, String... words) {
        return causes.all().stream().anyMatch(cause -> mentions(cause, words));
    }
}
