package io.binlogrelay.server.archive.object;

import com.exceptionfactory.jagged.FileKey;
import com.exceptionfactory.jagged.RecipientStanza;
import com.exceptionfactory.jagged.RecipientStanzaReader;
import com.exceptionfactory.jagged.RecipientStanzaWriter;
import com.exceptionfactory.jagged.framework.format.StandardPayloadKeyReader;
import com.exceptionfactory.jagged.framework.format.StandardPayloadKeyWriter;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Pattern;
import javax.crypto.SecretKey;
import javax.crypto.spec.SecretKeySpec;

/**
 * The start of an age file, up to its first chunk.
 *
 * <p>To age, a damaged stanza looks like one for another key. But a wrong key is waited out, while a damaged object is
 * replaced. So our headers have a second stanza, which age ignores, with the key's fingerprint. It is not required.
 */
final class AgeHeader {
    /** Ours are near 200 bytes. This leaves room for a file that age has encrypted to 150 recipients. */
    static final int MAX_BYTES = 16 * 1024;

    private static final String HINT = "binlog-relay-key";
    private static final Pattern FINGERPRINT = Pattern.compile("[0-9a-f]{16}");

    private AgeHeader() {}

    /** Puts a new header into the buffer, and returns the key of the chunks. */
    static SecretKey write(AgeIdentity identity, ByteBuffer into) {
        RecipientStanzaWriter stanzas = fileKey -> {
            List<RecipientStanza> all = new ArrayList<>();
            identity.wrap(fileKey).forEach(all::add);
            all.add(new Hint(identity.fingerprint()));
            return all;
        };
        try {
            return forChaCha(new StandardPayloadKeyWriter().writeFileHeader(into, List.of(stanzas)));
        } catch (GeneralSecurityException | IOException e) {
            throw new IllegalStateException("this Java runtime cannot write an age header", e);
        }
    }

    /** Moves the buffer past the header, and returns the key of the chunks. */
    static SecretKey read(String key, List<AgeIdentity> identities, ByteBuffer from)
            throws BucketException, DamagedObjectException {
        RecipientStanzaReader stanzas = all -> fileKey(all, identities);
        try {
            return forChaCha(new StandardPayloadKeyReader().getPayloadKey(from, List.of(stanzas)));
        } catch (OtherKey e) {
            throw new BucketException(
                    "the archive's " + key + " is encrypted" + e.getMessage()
                            + (identities.isEmpty()
                                    ? ", and archive.key_file is not set. Set it to the file with that key"
                                    : ", and no key in archive.key_file fits. Add that key to the end of the file"),
                    null);
        } catch (GeneralSecurityException | IOException | RuntimeException e) {
            // Jagged answers a short or malformed header with several unchecked exceptions.
            throw new DamagedObjectException(key, "has a damaged age header");
        }
    }

    private static FileKey fileKey(Iterable<RecipientStanza> stanzas, List<AgeIdentity> identities)
            throws GeneralSecurityException {
        String named = "";
        for (RecipientStanza stanza : stanzas) {
            if (stanza.getType().equals(HINT)) {
                named = String.join(" ", stanza.getArguments());
                continue;
            }
            for (AgeIdentity identity : identities) {
                FileKey fileKey = identity.unwrap(stanza);
                if (fileKey != null) {
                    return fileKey;
                }
            }
        }
        if (identities.stream().map(AgeIdentity::fingerprint).anyMatch(named::equals)) {
            throw new GeneralSecurityException("the key that the header names does not open it");
        }
        throw new OtherKey(
                FINGERPRINT.matcher(named).matches()
                        ? " with the key for which `age-keygen -y KEY | sha256sum` starts with " + named
                        : " with age");
    }

    private static SecretKey forChaCha(SecretKey payloadKey) {
        return new SecretKeySpec(payloadKey.getEncoded(), "ChaCha20");
    }

    private static final class OtherKey extends GeneralSecurityException {
        OtherKey(String which) {
            super(which);
        }
    }

    private record Hint(String fingerprint) implements RecipientStanza {
        @Override
        public String getType() {
            return HINT;
        }

        @Override
        public List<String> getArguments() {
            return List.of(fingerprint);
        }

        @Override
        public byte[] getBody() {
            return new byte[0];
        }
    }
}
