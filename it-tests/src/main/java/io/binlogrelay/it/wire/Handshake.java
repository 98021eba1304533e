package io.binlogrelay.it.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.spec.X509EncodedKeySpec;
import java.util.Base64;
import java.util.Map;
import javax.crypto.Cipher;

/** The client's side of a login without TLS: caching_sha2_password (fast and RSA) and mysql_native_password. */
public final class Handshake {
    private static final String NATIVE = "mysql_native_password";
    // Long password, long flag, protocol 4.1, transactions, secure connection, plugin auth, attributes.
    private static final int CAPABILITIES = 0x1 | 0x4 | 0x200 | 0x2000 | 0x8000 | 0x80000 | 0x100000;
    private static final int UTF8MB4 = 45;
    private static final int FULL_AUTHENTICATION = 4;

    record Greeting(String version, long connectionId) {}

    private Handshake() {}

    static Greeting logIn(Packets packets, Login login, Map<String, String> attributes)
            throws IOException, GeneralSecurityException {
        ByteBuffer in = Bytes.reader(DumpClient.unlessError(packets.read())).position(1);
        Greeting greeting = new Greeting(Bytes.readTerminated(in), Bytes.readInteger(in, 4));
        Bytes nonceParts = new Bytes().raw(Bytes.read(in, 8));
        in.position(in.position() + 19); // capabilities, character set, status and reserved bytes
        byte[] nonce = nonceParts.raw(Bytes.read(in, 12)).toArray();
        in.get();
        String plugin = Bytes.readTerminated(in);

        Bytes pairs = new Bytes();
        attributes.forEach((key, value) -> pairs.counted(key.getBytes(UTF_8)).counted(value.getBytes(UTF_8)));
        packets.write(new Bytes()
                .integer(CAPABILITIES, 4)
                .integer(1 << 30, 4)
                .integer(UTF8MB4, 1)
                .raw(new byte[23])
                .terminated(login.user())
                .counted(scramble(plugin, login.password(), nonce))
                .terminated(plugin)
                .counted(pairs.toArray())
                .toArray());

        while (true) {
            byte[] reply = DumpClient.unlessError(packets.read());
            if (reply[0] == 0) {
                return greeting;
            } else if (reply[0] == (byte) 0xfe) {
                ByteBuffer change = Bytes.reader(reply).position(1);
                plugin = Bytes.readTerminated(change);
                nonce = Bytes.read(change, 20);
                packets.write(scramble(plugin, login.password(), nonce));
            } else if (reply[1] == FULL_AUTHENTICATION) {
                packets.write(new byte[] {2});
                byte[] key = DumpClient.unlessError(packets.read());
                packets.write(encrypt(login.password(), nonce, new String(key, 1, key.length - 1, UTF_8)));
            }
        }
    }

    /** The proof of the password that the plugin sends for this nonce. */
    public static byte[] scramble(String plugin, String password, byte[] nonce) {
        if (password.isEmpty()) {
            return new byte[0];
        }
        boolean sha1 = plugin.equals(NATIVE);
        MessageDigest hash = digest(sha1 ? "SHA-1" : "SHA-256");
        byte[] once = hash.digest(password.getBytes(UTF_8));
        byte[] twice = hash.digest(once);
        hash.update(sha1 ? nonce : twice);
        return xor(once, hash.digest(sha1 ? twice : nonce));
    }

    private static MessageDigest digest(String algorithm) {
        try {
            return MessageDigest.getInstance(algorithm);
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException(e);
        }
    }

    private static byte[] encrypt(String password, byte[] nonce, String pem) throws GeneralSecurityException {
        byte[] key = Base64.getMimeDecoder().decode(pem.replaceAll("-----[A-Z ]+-----", ""));
        Cipher rsa = Cipher.getInstance("RSA/ECB/OAEPWithSHA-1AndMGF1Padding");
        rsa.init(Cipher.ENCRYPT_MODE, KeyFactory.getInstance("RSA").generatePublic(new X509EncodedKeySpec(key)));
        return rsa.doFinal(xor(new Bytes().terminated(password).toArray(), nonce));
    }

    private static byte[] xor(byte[] value, byte[] mask) {
        byte[] result = new byte[value.length];
        for (int i = 0; i < value.length; i++) {
            result[i] = (byte) (value[i] ^ mask[i % mask.length]);
        }
        return result;
    }
}
