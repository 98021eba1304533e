package io.binlogrelay.server.config;

import io.binlogrelay.protocol.login.AuthPlugin;
import java.security.MessageDigest;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What the relay keeps of a password in order to check it: {@code double-sha:SHA256(SHA256(p)):SHA1(SHA1(p))}, in hex.
 *
 * <p>There is no salt and no stretching, because a client's proof can be checked against these two values and no
 * others. A slow hash needs the password itself, and a replica with default settings never sends that. All comparisons
 * take constant time.
 */
public final class PasswordHash {

    private static final String PREFIX = "double-sha:";
    private static final Pattern TEXT = Pattern.compile(PREFIX + "(\\p{XDigit}{64}):(\\p{XDigit}{40})");
    private static final PasswordHash OF_EMPTY = of("");

    private final byte[] sha256;
    private final byte[] sha1;

    private PasswordHash(byte[] sha256, byte[] sha1) {
        this.sha256 = sha256;
        this.sha1 = sha1;
    }

    public static PasswordHash of(String password) {
        return new PasswordHash(AuthPlugin.CACHING_SHA2.hash(password), AuthPlugin.NATIVE.hash(password));
    }

    static PasswordHash parse(String text) {
        Matcher parts = TEXT.matcher(text.strip());
        if (!parts.matches()) {
            throw new IllegalArgumentException("must be the whole line that `binlog-relay hash-password` prints, which"
                    + " begins with " + PREFIX + "; a hash from mysql.user will not do");
        }
        return new PasswordHash(
                HexFormat.of().parseHex(parts.group(1)), HexFormat.of().parseHex(parts.group(2)));
    }

    public boolean isOfEmptyPassword() {
        return equals(OF_EMPTY);
    }

    public boolean accepts(AuthPlugin plugin, byte[] proof, byte[] nonce) {
        return plugin.accepts(proof, plugin == AuthPlugin.NATIVE ? sha1 : sha256, nonce);
    }

    /** The value for the config file. */
    public String text() {
        return PREFIX + HexFormat.of().formatHex(sha256) + ":" + HexFormat.of().formatHex(sha1);
    }

    @Override
    public boolean equals(@Nullable Object other) {
        return other instanceof PasswordHash hash && MessageDigest.isEqual(sha256, hash.sha256);
    }

    @Override
    public int hashCode() {
        return Arrays.hashCode(sha256);
    }

    /** Asterisks, as for a {@link Secret}: the hash gives a weak password away. */
    @Override
    public String toString() {
        return "****";
    }
}
