package io.binlogrelay.server.archive.object;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.reason.Reason;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.nio.ByteBuffer;
import java.nio.charset.StandardCharsets;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.util.ArrayList;
import java.util.List;
import javax.crypto.SecretKey;

/** The identities of {@code archive.key_file}. The first encrypts, and all decrypt. Immutable. */
public final class AgeKeys {
    public static final AgeKeys NONE = new AgeKeys(List.of());

    private static final int MAX_FILE_BYTES = 64 * 1024;
    private static final String SECRET = "AGE-SECRET-KEY-1";
    private static final String MAKE_ONE = "Make a key with `age-keygen -o FILE`";

    private final List<AgeIdentity> identities;

    private AgeKeys(List<AgeIdentity> identities) {
        this.identities = identities;
    }

    /** Reads a file as age-keygen writes it, or several of them joined. No exception quotes the content. */
    public static AgeKeys read(Path file) throws IOException {
        byte[] bytes;
        try (InputStream in = Files.newInputStream(file)) {
            bytes = in.readNBytes(MAX_FILE_BYTES + 1);
        } catch (NoSuchFileException e) {
            throw new IOException(file + " does not exist. Restore it, or if the archive is new: " + MAKE_ONE, e);
        } catch (AccessDeniedException e) {
            throw new IOException(file + " may not be read. Give it to the user that runs the relay", e);
        } catch (IOException e) {
            throw new IOException(file + " cannot be read: " + Reason.of(e), e);
        }
        if (bytes.length > MAX_FILE_BYTES) {
            throw new IOException(file + " has over 64 KiB, too much for a file of age keys. " + MAKE_ONE);
        }
        // PowerShell's > writes UTF-16.
        boolean wide = bytes.length >= 2 && bytes[0] == (byte) 0xff && bytes[1] == (byte) 0xfe;
        return parse(new String(bytes, wide ? StandardCharsets.UTF_16 : UTF_8), file.toString());
    }

    public static AgeKeys parse(String text) throws IOException {
        return parse(text, "the key file");
    }

    private static AgeKeys parse(String text, String name) throws IOException {
        List<AgeIdentity> identities = new ArrayList<>();
        List<String> lines =
                text.replace("\uFEFF", "").lines().map(String::strip).toList();
        for (int i = 0; i < lines.size(); i++) {
            String line = lines.get(i);
            if (!line.isEmpty() && !line.startsWith("#")) {
                identities.add(identity(line, "line " + (i + 1) + " of " + name));
            }
        }
        if (identities.isEmpty()) {
            throw new IOException(name + " has no line that starts with " + SECRET + ". " + MAKE_ONE);
        }
        return new AgeKeys(List.copyOf(identities));
    }

    private static AgeIdentity identity(String line, String where) throws IOException {
        if (!line.startsWith(SECRET)) {
            throw new IOException(where + " " + whatItIs(line));
        }
        try {
            return new AgeIdentity(line);
        } catch (GeneralSecurityException | RuntimeException e) {
            // The cause is left out, since it may quote the line.
            throw new IOException(
                    where + " is an age key that was cut short or changed. Copy it again, alone on its line");
        }
    }

    private static String whatItIs(String line) {
        if (line.startsWith("AGE-SECRET-KEY-PQ-")) {
            return "is a post-quantum key, which the relay cannot use. " + MAKE_ONE + ", without -pq";
        }
        if (line.startsWith("AGE-PLUGIN-")) {
            return "is the key of an age plugin, which the relay cannot use. " + MAKE_ONE;
        }
        if (line.startsWith("age1")) {
            return "is a recipient, which cannot decrypt. Give the file with its " + SECRET + " line instead";
        }
        if (line.startsWith("age-encryption.org/") || line.startsWith("-----BEGIN AGE ")) {
            return "starts a file that is protected by a passphrase. Decrypt it with `age -d`, and give the result";
        }
        if (line.startsWith("ssh-") || line.startsWith("ecdsa-") || line.startsWith("-----BEGIN ")) {
            return "is an ssh or PEM key, which the relay cannot use. " + MAKE_ONE;
        }
        return "is neither a comment nor a key that starts with " + SECRET + ". " + MAKE_ONE;
    }

    public boolean encrypts() {
        return !identities.isEmpty();
    }

    /** An age file of the bytes; without keys, the array itself. */
    public byte[] encrypt(byte[] plain) {
        if (!encrypts()) {
            return plain;
        }
        ByteArrayOutputStream file = new ByteArrayOutputStream();
        AgeSealer<RuntimeException> sealer = sealer(file::write);
        sealer.write(plain, 0, plain.length);
        sealer.finish();
        return file.toByteArray();
    }

    /**
     * The content of a whole object; the array itself unless the object's key ends in {@code .age}.
     *
     * @throws BucketException if no identity fits
     * @throws DamagedObjectException if anything else is wrong
     */
    public byte[] decrypt(String key, byte[] stored) throws IOException {
        if (!ObjectKind.isEncrypted(key)) {
            return stored;
        }
        AgeChunks chunks = open(key, stored, stored.length);
        return chunks.decrypt(0, stored, (int) chunks.startOf(0));
    }

    <E extends Exception> AgeSealer<E> sealer(AgeSealer.Output<E> out) {
        return new AgeSealer<>(identities.get(0), out);
    }

    /** @param start the object's first {@link AgeHeader#MAX_BYTES} or more, or all of it */
    AgeChunks open(String key, byte[] start, long sizeBytes) throws IOException {
        ByteBuffer header = ByteBuffer.wrap(start, 0, Math.min(start.length, AgeHeader.MAX_BYTES));
        SecretKey payloadKey = AgeHeader.read(key, identities, header);
        return new AgeChunks(key, payloadKey, header.position(), sizeBytes);
    }

    @Override
    public String toString() {
        return "AgeKeys" + identities.stream().map(AgeIdentity::fingerprint).toList();
    }
}
