package io.binlogrelay.server.archive.object;

import static java.nio.charset.StandardCharsets.US_ASCII;

import com.exceptionfactory.jagged.FileKey;
import com.exceptionfactory.jagged.RecipientStanza;
import com.exceptionfactory.jagged.RecipientStanzaReader;
import com.exceptionfactory.jagged.x25519.X25519KeyFactory;
import com.exceptionfactory.jagged.x25519.X25519RecipientStanzaReaderFactory;
import com.exceptionfactory.jagged.x25519.X25519RecipientStanzaWriterFactory;
import java.security.GeneralSecurityException;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.List;
import javax.crypto.spec.SecretKeySpec;
import org.jspecify.annotations.Nullable;

/** One X25519 key of age. Thread-safe, although Jagged does not promise that of its readers and writers. */
final class AgeIdentity {
    private static final int FINGERPRINT_BYTES = 8;

    private final RecipientStanzaReader reader;
    private final String recipient;
    private final String fingerprint;

    /** An exception's message may quote the secret. */
    AgeIdentity(String secret) throws GeneralSecurityException {
        this.reader = X25519RecipientStanzaReaderFactory.newRecipientStanzaReader(secret);
        this.recipient = new X25519KeyFactory()
                .translateKey(new SecretKeySpec(secret.getBytes(US_ASCII), "X25519"))
                .toString();
        byte[] hash = MessageDigest.getInstance("SHA-256").digest((recipient + "\n").getBytes(US_ASCII));
        this.fingerprint = HexFormat.of().formatHex(hash, 0, FINGERPRINT_BYTES);
    }

    /**
     * The start of what {@code age-keygen -y KEY | sha256sum} prints. The recipient itself stays out of the bucket, since
     * whoever knows it can write objects that we would decrypt.
     */
    String fingerprint() {
        return fingerprint;
    }

    Iterable<RecipientStanza> wrap(FileKey fileKey) throws GeneralSecurityException {
        return X25519RecipientStanzaWriterFactory.newRecipientStanzaWriter(recipient)
                .getRecipientStanzas(fileKey);
    }

    /** Null if the stanza is for another key, or damaged. */
    synchronized @Nullable FileKey unwrap(RecipientStanza stanza) {
        try {
            return reader.getFileKey(List.of(stanza));
        } catch (GeneralSecurityException e) {
            return null;
        }
    }
}
