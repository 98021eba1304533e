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
        byte[] proof = digest.digest(password.getBytes(UTF_8));
        byte[] twice = digest.digest(proof);
        digest.update(this == NATIVE ? nonce : twice);
        byte[] mask = digest.digest(this == NATIVE ? twice : nonce);
        for (int i = 0; i < proof.length; i++) {
            proof[i] ^= mask[i];
        }
        return proof;
    }

    /** Compares in constant time, so that timing does not show which byte is wrong. */
    public boolean accepts(byte[] proof, String password, byte[] nonce) {
        // MySQL's client sends one NUL for an empty password under caching_sha2_password.
        byte[] given = proof.length == 1 && proof[0] == 0 ? new byte[0] : proof;
        return MessageDigest.isEqual(proof(password, nonce), given);
    }

    private MessageDigest newDigest() {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java runtime has " + algorithm, e);
        }
    }
}
