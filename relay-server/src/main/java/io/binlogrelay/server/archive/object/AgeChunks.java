package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.AEADBadTagException;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;
import javax.crypto.spec.IvParameterSpec;

/**
 * The payload of one age file: chunks of 64 KiB, each sealed with ChaCha20-Poly1305. A chunk's nonce is its number and
 * whether it is the last, so it can be decrypted alone, and only in its place. Immutable.
 */
final class AgeChunks {
    static final int PLAIN_BYTES = 64 * 1024;
    static final int TAG_BYTES = 16;
    static final int SEALED_BYTES = PLAIN_BYTES + TAG_BYTES;

    private final String key;
    private final SecretKey payloadKey;
    private final int headerBytes;
    private final long sizeBytes;
    private final long count;

    /** @param sizeBytes of the whole file */
    AgeChunks(String key, SecretKey payloadKey, int headerBytes, long sizeBytes) throws DamagedObjectException {
        this.key = key;
        this.payloadKey = payloadKey;
        this.headerBytes = headerBytes;
        this.sizeBytes = sizeBytes;
        this.count = (sizeBytes - headerBytes - 1) / SEALED_BYTES + 1;
        // Only the chunk of an empty file may be empty.
        if (sizeBytes - startOf(count - 1) < TAG_BYTES + (count == 1 ? 0 : 1)) {
            throw new DamagedObjectException(key, "has " + sizeBytes + " bytes, and so ends inside an age chunk");
        }
    }

    long plainBytes() {
        return sizeBytes - headerBytes - count * TAG_BYTES;
    }

    /** Where the chunk starts in the file; the file's size for the one after the last. */
    long startOf(long chunk) {
        return Math.min(sizeBytes, headerBytes + chunk * SEALED_BYTES);
    }

    /** Decrypts whole chunks, which lie in {@code sealed} from {@code from} to its end. */
    byte[] decrypt(long firstChunk, byte[] sealed, int from) throws DamagedObjectException {
        int chunks = (sealed.length - from - 1) / SEALED_BYTES + 1;
        byte[] plain = new byte[sealed.length - from - chunks * TAG_BYTES];
        Cipher cipher = ChaCha.newCipher();
        // The native cipher copies the whole of each array that it is given, so it gets arrays of one chunk.
        byte[] in = new byte[Math.min(sealed.length - from, SEALED_BYTES)];
        byte[] out = new byte[Math.min(plain.length, PLAIN_BYTES)];
        for (int i = 0; i < chunks; i++) {
            long chunk = firstChunk + i;
            int at = from + i * SEALED_BYTES;
            int length = Math.min(SEALED_BYTES, sealed.length - at);
            System.arraycopy(sealed, at, in, 0, length);
            try {
                cipher.init(Cipher.DECRYPT_MODE, payloadKey, nonce(chunk, chunk == count - 1));
                System.arraycopy(out, 0, plain, i * PLAIN_BYTES, cipher.doFinal(in, 0, length, out, 0));
            } catch (AEADBadTagException e) {
                throw new DamagedObjectException(key, "fails age's check in the chunk at byte " + startOf(chunk));
            } catch (GeneralSecurityException e) {
                throw new IllegalStateException("this Java runtime cannot decrypt age", e);
            }
        }
        return plain;
    }

    /** An 11-byte big-endian counter, then the flag. */
    static IvParameterSpec nonce(long chunk, boolean last) {
        return new IvParameterSpec(ByteBuffer.allocate(12)
                .putLong(3, chunk)
                .put(11, (byte) (last ? 1 : 0))
                .array());
    }
}
