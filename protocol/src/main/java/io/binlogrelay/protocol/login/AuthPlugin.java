package io.binlogrelay.protocol.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.netty.buffer.ByteBuf;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import org.jspecify.annotations.Nullable;

/** The authentication plugins that the relay speaks. A "proof" is what MySQL calls the scrambled password. */
public enum AuthPlugin {
    /** SHA1(password) XOR SHA1(nonce + SHA1(SHA1(password))) */
    NATIVE("mysql_native_password", "SHA-1"),
    /** SHA256(password) XOR SHA256(SHA256(SHA256(password)) + nonce) */
    CACHING_SHA2("caching_sha2_password", "SHA-256");

    /** The first byte of an AuthMoreData packet, which carries data from the server's plugin. */
    static final int MORE_DATA = 0x01;

    static final int PROOF_ACCEPTED = 0x03;
    static final int PASSWORD_NEEDED = 0x04;

    private final String wireName;
    private final String algorithm;

    AuthPlugin(String wireName, String algorithm) {
        this.wireName = wireName;
        this.algorithm = algorithm;
    }

    public static @Nullable AuthPlugin named(String name) {
        for (AuthPlugin plugin : values()) {
            if (plugin.wireName.equals(name)) {
                return plugin;
            }
        }
        return null;
    }

    /** What caching_sha2_password sends before the OK when the proof was enough. */
    public static void encodeProofAccepted(ByteBuf out) {
        out.writeByte(MORE_DATA).writeByte(PROOF_ACCEPTED);
    }

    public String wireName() {
        return wireName;
    }

    /** Empty for an empty password. */
    public byte[] proof(String password, byte[] nonce) {
        if (password.isEmpty()) {
            return new byte[0];
        }
        MessageDigest digest = newDigest();
        byte[] once = digest.digest(password.getBytes(UTF_8));
        return masked(once, digest.digest(once), nonce);
    }

    /** All that a server needs in order to check proofs: the password, hashed twice. */
    public byte[] hash(String password) {
        MessageDigest digest = newDigest();
        return digest.digest(digest.digest(password.getBytes(UTF_8)));
    }

    /**
     * Compares in constant time, so that timing does not show which byte is wrong.
     *
     * @param hash from {@link #hash}
     */
    public boolean accepts(byte[] proof, byte[] hash, byte[] nonce) {
        // MySQL's client sends one NUL for an empty password under caching_sha2_password.
        if (proof.length == 0 || (proof.length == 1 && proof[0] == 0)) {
            return MessageDigest.isEqual(hash(""), hash);
        }
        return proof.length == hash.length
                && MessageDigest.isEqual(newDigest().digest(masked(proof, hash, nonce)), hash);
    }

    /** Turns the password's single hash into the proof, and the proof back into that. */
    private byte[] masked(byte[] value, byte[] hash, byte[] nonce) {
        MessageDigest digest = newDigest();
        digest.update(this == NATIVE ? nonce : hash);
        byte[] result = digest.digest(this == NATIVE ? hash : nonce);
        for (int i = 0; i < result.length; i++) {
            result[i] ^= value[i];
        }
        return result;
    }

    private MessageDigest newDigest() {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java runtime has " + algorithm, e);
        }
    }
}
