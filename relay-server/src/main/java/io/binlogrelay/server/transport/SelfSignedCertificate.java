package io.binlogrelay.server.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.SecureRandom;
import java.security.Signature;
import java.util.Base64;
import java.util.HexFormat;

/** The certificate that gives TLS without any setup. It encrypts; it proves no host name. */
public final class SelfSignedCertificate {
    private static final HexFormat HEX = HexFormat.of();
    private static final byte[] SHA256_WITH_RSA = HEX.parseHex("300d06092a864886f70d01010b0500");
    private static final byte[] COMMON_NAME = HEX.parseHex("0603550403");

    private SelfSignedCertificate() {}

    /** Reads the two files, after making both if either is missing. Only their owner may read them. */
    public static TlsIdentity readOrCreate(Path certificateFile, Path keyFile) throws IOException {
        if (!Files.exists(certificateFile) || !Files.exists(keyFile)) {
            try {
                // RSA, because the oldest clients know no other kind.
                KeyPairGenerator generator = KeyPairGenerator.getInstance("RSA");
                generator.initialize(2048);
                KeyPair keys = generator.generateKeyPair();
                Disk disk = new LocalDisk();
                // In this order a crash leaves one file missing, never a certificate beside a key that does not match
                // it.
                disk.delete(certificateFile);
                writePem(disk, keyFile, "PRIVATE KEY", keys.getPrivate().getEncoded());
                writePem(disk, certificateFile, "CERTIFICATE", certify(keys));
            } catch (GeneralSecurityException e) {
                throw new IOException("cannot make a TLS certificate: " + e.getMessage(), e);
            }
        }
        return TlsIdentity.read(certificateFile, keyFile);
    }

    /** X.509 version 1, valid for ever: an expiry that nobody chose would only be an outage. */
    private static byte[] certify(KeyPair keys) throws GeneralSecurityException {
        byte[] commonName = Der.element(Der.UTF8_STRING, "binlog-relay".getBytes(UTF_8));
        byte[] name =
                Der.element(Der.SEQUENCE, Der.element(Der.SET, Der.element(Der.SEQUENCE, COMMON_NAME, commonName)));
        byte[] content = Der.element(
                Der.SEQUENCE,
                Der.element(Der.INTEGER, new BigInteger(120, new SecureRandom()).toByteArray()),
                SHA256_WITH_RSA,
                name,
                Der.element(
                        Der.SEQUENCE,
                        Der.element(Der.UTC_TIME, "200101000000Z".getBytes(UTF_8)),
                        Der.element(Der.GENERALIZED_TIME, "99991231235959Z".getBytes(UTF_8))),
                name,
                keys.getPublic().getEncoded());
        Signature signature = Signature.getInstance("SHA256withRSA");
        signature.initSign(keys.getPrivate());
        signature.update(content);
        return Der.element(
                Der.SEQUENCE, content, SHA256_WITH_RSA, Der.element(Der.BIT_STRING, new byte[1], signature.sign()));
    }

    private static void writePem(Disk disk, Path file, String label, byte[] content) throws IOException {
        String base64 = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content);
        String pem = "-----BEGIN " + label + "-----\n" + base64 + "\n-----END " + label + "-----\n";
        // A draft that a crash left would keep its mode, which may have been widened since. A new one is private.
        disk.delete(file.resolveSibling(file.getFileName() + ".tmp"));
        disk.replace(file, pem.getBytes(UTF_8));
    }
}
