package io.binlogrelay.server.archive.object;

import java.security.GeneralSecurityException;
import java.security.Provider;
import javax.crypto.Cipher;
import org.conscrypt.Conscrypt;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * Makes age's cipher. Conscrypt's is native, and several times faster than that of Java 17, which cannot keep up with a busy
 * source. Its library is loaded when the first object is encrypted or decrypted. Thread-safe.
 */
final class ChaCha {
    /** It is not registered, so TLS and everything else keep their own providers. */
    private static final @Nullable Provider NATIVE = load();

    private ChaCha() {}

    static Cipher newCipher() {
        try {
            return NATIVE == null
                    ? Cipher.getInstance("ChaCha20-Poly1305")
                    : Cipher.getInstance("ChaCha20/Poly1305/NoPadding", NATIVE);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this Java runtime lacks ChaCha20-Poly1305, which age needs", e);
        }
    }

    private static @Nullable Provider load() {
        if (Conscrypt.isAvailable()) {
            return Conscrypt.newProvider();
        }
        LoggerFactory.getLogger(ChaCha.class)
                .warn(
                        "The archive is encrypted by Java's slower cipher, because the native one does not load. It needs Linux with"
                                + " glibc, and a temporary folder that is not noexec; -Dorg.conscrypt.native.workdir names another");
        return null;
    }
}
