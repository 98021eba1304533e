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
 */
public final class ClientAuthentication {
    private static final byte REQUEST_PUBLIC_KEY = 0x02;

    private final String password;
    private final boolean overTls;
    private AuthPlugin plugin;
    private byte[] nonce;
    private boolean awaitingKey;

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
        return switch (packet.type()) {
            case Packet.ERR -> throw new ServerErrorException(ServerError.decode(packet.payload()));
            case Packet.EOF -> switchPlugin(AuthSwitch.decode(packet));
            case AuthPlugin.MORE_DATA -> continueExchange(packet.body());
            default -> throw new MalformedPacketException("a packet of type " + packet.type() + " during the login");
        };
    }

    private byte[] switchPlugin(AuthSwitch demand) {
        AuthPlugin demanded = AuthPlugin.named(demand.plugin());
        if (demanded == null) {
            throw new ServerErrorException(ServerError.general(
                    2059,
                    "the account logs in with " + demand.plugin() + ", which the relay does not have; "
                            + "use ALTER USER ... IDENTIFIED WITH caching_sha2_password or mysql_native_password"));
        }
        if (demand.nonce().length != Greeting.NONCE_BYTES) {
            throw new MalformedPacketException("a nonce of " + demand.nonce().length + " bytes");
        }
        plugin = demanded;
        nonce = demand.nonce();
        return proof();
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
                    "the password cannot be encrypted with the server's RSA key (" + e.getMessage() + "); use TLS");
        }
    }

    private byte[] terminatedPassword() {
        return (password + "\0").getBytes(UTF_8);
    }
}
