package io.binlogrelay.protocol.login;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.Objects;
import javax.crypto.Cipher;
import org.jspecify.annotations.Nullable;

/**
 * A client's side of the password exchange.
 *
 * <p>A server that has not cached the account's hash asks for the password itself. Over TLS it is sent as it is;
 * otherwise under the server's RSA key, which is fetched first.
 *
 * <p>MySQL hides which accounts exist: it treats an unknown user as one with a built-in plugin that it picks at random.
 * A refusal that names such a plugin may therefore mean either, and is reported as "access denied" with both causes.
 */
public final class ClientAuthentication {
    private static final byte REQUEST_PUBLIC_KEY = 0x02;
    private static final int PLUGIN_NOT_LOADED = 1524;
    private static final String SHA256 = "sha256_password";
    private static final String CLEAR_TEXT = "mysql_clear_password";
    private static final String CHANGE_PLUGIN = "ALTER USER ... IDENTIFIED WITH caching_sha2_password BY '...'"
            + " (on MySQL 5.7, WITH mysql_native_password)";

    private final String password;
    private final boolean overTls;
    private AuthPlugin plugin;
    private byte[] nonce;
    private boolean awaitingKey;

    /** The plugin that the server has asked for, if the relay lacks it. */
    private @Nullable String unsupported;

    public ClientAuthentication(Greeting greeting, String password, boolean overTls) {
        this.password = password;
        this.overTls = overTls;
        this.plugin = Objects.requireNonNullElse(AuthPlugin.named(greeting.plugin()), AuthPlugin.CACHING_SHA2);
        this.nonce = greeting.nonce();
    }

    public AuthPlugin plugin() {
        return plugin;
    }

    public byte[] proof() {
        return plugin.proof(password, nonce);
    }

    /**
     * The payload that answers a packet other than OK; null if it needs no answer.
     *
     * @throws ServerErrorException if the login is refused, or needs another plugin
     */
    public byte @Nullable [] answer(Packet packet) {
        if (unsupported != null) {
            throw new ServerErrorException(lacking(unsupported));
        }
        return switch (packet.type()) {
            case Packet.ERR -> throw new ServerErrorException(explained(ServerError.decode(packet.payload())));
            case Packet.EOF -> switchPlugin(AuthSwitch.decode(packet));
            case AuthPlugin.MORE_DATA -> continueExchange(packet.body());
            default -> throw new MalformedPacketException("a packet of type " + packet.type() + " during the login");
        };
    }

    private byte[] switchPlugin(AuthSwitch demand) {
        AuthPlugin demanded = AuthPlugin.named(demand.plugin());
        if (demanded == null) {
            // An empty password has the server refuse the login. Hanging up would count towards max_connect_errors.
            unsupported = demand.plugin();
            return new byte[1];
        }
        if (demand.nonce().length != Greeting.NONCE_BYTES) {
            throw new MalformedPacketException("a nonce of " + demand.nonce().length + " bytes");
        }
        plugin = demanded;
        nonce = demand.nonce();
        return proof();
    }

    private static ServerError lacking(String plugin) {
        String cause = "the account logs in with " + plugin + ", which the relay does not support";
        if (plugin.equals(SHA256)) {
            return unknownUserOr(cause);
        }
        String users = plugin.equals(CLEAR_TEXT) ? " (IAM tokens, PAM and LDAP need it)" : "";
        return ServerError.general(ServerError.PLUGIN_UNSUPPORTED, cause + users + "; use " + CHANGE_PLUGIN);
    }

    private static ServerError explained(ServerError refusal) {
        String nativeName = AuthPlugin.NATIVE.wireName();
        return refusal.code() == PLUGIN_NOT_LOADED && refusal.message().contains(nativeName)
                ? unknownUserOr("the account logs in with " + nativeName + ", which the server has not loaded")
                : refusal;
    }

    private static ServerError unknownUserOr(String cause) {
        return new ServerError(
                ServerError.ACCESS_DENIED,
                "28000",
                "Access denied: the user is unknown, or " + cause + ". MySQL answers both alike. If the account exists,"
                        + " use " + CHANGE_PLUGIN);
    }

    private byte @Nullable [] continueExchange(FieldReader in) {
        if (awaitingKey) {
            awaitingKey = false;
            return encryptPassword(in.restText());
        }
        int step = in.u8();
        if (plugin != AuthPlugin.CACHING_SHA2
                || (step != AuthPlugin.PROOF_ACCEPTED && step != AuthPlugin.PASSWORD_NEEDED)) {
            throw new MalformedPacketException(plugin.wireName() + " has no step " + step);
        }
        if (step == AuthPlugin.PROOF_ACCEPTED) {
            return null;
        }
        awaitingKey = !overTls;
        return overTls ? terminatedPassword() : new byte[] {REQUEST_PUBLIC_KEY};
    }

    private byte[] encryptPassword(String pemKey) {
        byte[] masked = terminatedPassword();
        for (int i = 0; i < masked.length; i++) {
            masked[i] ^= nonce[i % nonce.length];
        }
        try {
            byte[] key = Base64.getMimeDecoder().decode(pemKey.replaceAll("-----[A-Z ]+-----", ""));
            Cipher cipher = Cipher.getInstance("RSA/ECB/OAEPWithSHA-1AndMGF1Padding");
            cipher.init(Cipher.ENCRYPT_MODE, KeyFactory.getInstance("RSA").generatePublic(new X509EncodedKeySpec(key)));
            return cipher.doFinal(masked);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new MalformedPacketException(
                    "the password cannot be encrypted with the server's RSA key, which is damaged or too short for it; use TLS");
        }
    }

    private byte[] terminatedPassword() {
        return (password + "\0").getBytes(UTF_8);
    }
}
