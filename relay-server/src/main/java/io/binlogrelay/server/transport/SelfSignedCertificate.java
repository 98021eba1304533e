package io.binlogrelay.server.transport;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyPair;
import java.security.KeyPairGenerator;
import java.security.PrivateKey;
import java.security.SecureRandom;
import java.security.Signature;
import java.security.cert.Certificate;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.util.Arrays;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;

/** The certificate that gives TLS without any setup. It encrypts; it proves no host name. */
public final class SelfSignedCertificate {
    private static final HexFormat HEX = HexFormat.of();
    private static final byte[] SHA256_WITH_RSA = HEX.parseHex("300d06092a864886f70d01010b0500");
    private static final byte[] COMMON_NAME = HEX.parseHex("0603550403");
    private static final byte[] UNIT_NAME = HEX.parseHex("060355040b");
    private static final byte[] BASIC_CONSTRAINTS = HEX.parseHex("0603551d13");
    private static final byte[] ALTERNATIVE_NAME = HEX.parseHex("0603551d11");
    private static final byte[] VERSION_3 = HEX.parseHex("a003020102");
    private static final int EXTENSIONS_TAG = 0xa3;
    private static final int HOST_NAME_TAG = 0x82;
    private static final String NAME = "binlog-relay";
    private static final byte[] ISSUER = Der.element(Der.SEQUENCE, namePart(COMMON_NAME, NAME));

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
                BigInteger serial = new BigInteger(120, new SecureRandom());
                writePem(disk, certificateFile, "CERTIFICATE", certify(ISSUER, serial, keys));
            } catch (GeneralSecurityException e) {
                throw cannotMake(e);
            }
        }
        TlsIdentity stored = TlsIdentity.read(certificateFile, keyFile);
        X509Certificate certificate = stored.chain().get(0);
        boolean isOurVersion1 = certificate.getVersion() == 1
                && Arrays.equals(certificate.getSubjectX500Principal().getEncoded(), ISSUER);
        return isOurVersion1 ? issuedBy(certificate, stored.key()) : stored;
    }

    /**
     * Earlier releases stored an X.509 version 1 certificate, which rustls refuses even when it verifies nothing. A
     * client may trust a copy of that file, so it is not replaced. The relay presents a version 3 certificate that the
     * stored one has issued, and that comes out the same at every start.
     */
    private static TlsIdentity issuedBy(X509Certificate stored, PrivateKey key) throws IOException {
        // With its issuer's name it would pass for self-signed, and OpenSSL would look no further.
        byte[] subject = Der.element(Der.SEQUENCE, namePart(UNIT_NAME, "server"), namePart(COMMON_NAME, NAME));
        BigInteger serial = stored.getSerialNumber().add(BigInteger.ONE);
        try {
            byte[] encoded = certify(subject, serial, new KeyPair(stored.getPublicKey(), key));
            Certificate issued =
                    CertificateFactory.getInstance("X.509").generateCertificate(new ByteArrayInputStream(encoded));
            return new TlsIdentity(List.of((X509Certificate) issued), key);
        } catch (GeneralSecurityException e) {
            throw cannotMake(e);
        }
    }

    /**
     * Valid for ever: an expiry that nobody chose would only be an outage. rustls takes no authority's certificate as a
     * server's, and looks for the name only among the alternative names.
     */
    private static byte[] certify(byte[] subject, BigInteger serial, KeyPair keys) throws GeneralSecurityException {
        byte[] notAnAuthority = extension(BASIC_CONSTRAINTS);
        byte[] hostName = extension(ALTERNATIVE_NAME, Der.element(HOST_NAME_TAG, NAME.getBytes(UTF_8)));
        byte[] content = Der.element(
                Der.SEQUENCE,
                VERSION_3,
                Der.element(Der.INTEGER, serial.toByteArray()),
                SHA256_WITH_RSA,
                ISSUER,
                Der.element(
                        Der.SEQUENCE,
                        Der.element(Der.UTC_TIME, "200101000000Z".getBytes(UTF_8)),
                        Der.element(Der.GENERALIZED_TIME, "99991231235959Z".getBytes(UTF_8))),
                subject,
                keys.getPublic().getEncoded(),
                Der.element(EXTENSIONS_TAG, Der.element(Der.SEQUENCE, notAnAuthority, hostName)));
        Signature signature = Signature.getInstance("SHA256withRSA");
        signature.initSign(keys.getPrivate());
        signature.update(content);
        return Der.element(
                Der.SEQUENCE, content, SHA256_WITH_RSA, Der.element(Der.BIT_STRING, new byte[1], signature.sign()));
    }

    private static byte[] namePart(byte[] type, String value) {
        return Der.element(
                Der.SET, Der.element(Der.SEQUENCE, type, Der.element(Der.UTF8_STRING, value.getBytes(UTF_8))));
    }

    private static byte[] extension(byte[] type, byte[]... fields) {
        return Der.element(Der.SEQUENCE, type, Der.element(Der.OCTET_STRING, Der.element(Der.SEQUENCE, fields)));
    }

    private static IOException cannotMake(GeneralSecurityException cause) {
        return new IOException("cannot make a TLS certificate: " + Reason.of(cause), cause);
    }

    private static void writePem(Disk disk, Path file, String label, byte[] content) throws IOException {
        String base64 = Base64.getMimeEncoder(64, new byte[] {'\n'}).encodeToString(content);
        String pem = "-----BEGIN " + label + "-----\n" + base64 + "\n-----END " + label + "-----\n";
        // A draft that a crash left would keep its mode, which may have been widened since. A new one is private.
        disk.delete(file.resolveSibling(file.getFileName() + ".tmp"));
        disk.replace(file, pem.getBytes(UTF_8));
    }
}
