package io.binlogrelay.server.archive.object;

import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import javax.crypto.Cipher;
import javax.crypto.SecretKey;

/**
 * Makes one age file of the bytes that it is given. For one thread.
 *
 * @param <E> what the output may throw
 */
final class AgeSealer<E extends Exception> {
    interface Output<E extends Exception> {
        /** Borrows the array. */
        void write(byte[] bytes, int from, int length) throws E;
    }

    private final Output<E> out;
    private final ByteBuffer header = ByteBuffer.allocate(1024);
    private final SecretKey payloadKey;
    private final Cipher cipher = ChaCha.newCipher();
    private final ByteBuffer plain = ByteBuffer.allocate(AgeChunks.PLAIN_BYTES);
    private final byte[] sealed = new byte[AgeChunks.SEALED_BYTES];
    private long chunk;

    AgeSealer(AgeIdentity identity, Output<E> out) {
        this.out = out;
        this.payloadKey = AgeHeader.write(identity, header);
    }

    void write(byte[] bytes, int from, int length) throws E {
        int done = 0;
        while (done < length) {
            // A full chunk waits for the next byte, since the last one is sealed differently.
            if (!plain.hasRemaining()) {
                seal(false);
            }
            int count = Math.min(length - done, plain.remaining());
            plain.put(bytes, from + done, count);
            done += count;
        }
    }

    void finish() throws E {
        seal(true);
    }

    private void seal(boolean last) throws E {
        if (chunk == 0) {
            out.write(header.array(), 0, header.position());
        }
        int length;
        try {
            cipher.init(Cipher.ENCRYPT_MODE, payloadKey, AgeChunks.nonce(chunk++, last));
            length = cipher.doFinal(plain.array(), 0, plain.position(), sealed, 0);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException("this Java runtime cannot encrypt with age", e);
        }
        plain.clear();
        out.write(sealed, 0, length);
    }
}
