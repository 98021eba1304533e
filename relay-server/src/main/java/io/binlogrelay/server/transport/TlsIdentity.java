package io.binlogrelay.server.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.KeyFactory;
import java.security.PrivateKey;
import java.security.PublicKey;
import java.security.Signature;
import java.security.cert.CertificateException;
import java.security.cert.CertificateFactory;
import java.security.cert.X509Certificate;
import java.security.spec.PKCS8EncodedKeySpec;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A certificate chain and its private key, from PEM files. Reading blocks: not for an event loop. */
public record TlsIdentity(List<X509Certificate> chain, PrivateKey key) {
    private static final Pattern KEY =
            Pattern.compile("-----BEGIN (RSA |EC |)PRIVATE KEY-----([A-Za-z0-9+/=\\s]+)-----END");
    private static final Pattern CERTIFICATE =
            Pattern.compile("-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----");

    /** Takes PKCS #8 keys, and the older RSA and EC forms, which mysqld itself writes but Netty cannot read. */
    public static TlsIdentity read(Path certificateFile, Path keyFile) throws IOException {
        List<X509Certificate> chain = readCertificates(certificateFile);
        requireChain(chain, certificateFile);
        PublicKey publicKey = chain.get(0).getPublicKey();
        Matcher pem = KEY.matcher(readText(keyFile));
        if (!pem.find()) {
            throw new IOException(keyFile + " holds no unencrypted PEM private key; `openssl pkey` converts one");
        }
        try {
            byte[] encoded = Base64.getMimeDecoder().decode(pem.group(2));
            PrivateKey key = KeyFactory.getInstance(publicKey.getAlgorithm())
                    .generatePrivate(
                            new PKCS8EncodedKeySpec(pem.group(1).isEmpty() ? encoded : toPkcs8(encoded, publicKey)));
            requirePair(key, publicKey);
            return new TlsIdentity(chain, key);
        } catch (GeneralSecurityException | IllegalArgumentException e) {
            throw new IOException(keyFile + " is not the key of the certificate in " + certificateFile, e);
        }
    }

    /** Never empty: a file with no certificate is an error. */
    public static List<X509Certificate> readCertificates(Path file) throws IOException {
        List<X509Certificate> certificates = new ArrayList<>();
        Matcher pem = CERTIFICATE.matcher(readText(file));
        try {
            while (pem.find()) {
                certificates.add((X509Certificate) CertificateFactory.getInstance("X.509")
                        .generateCertificate(
                                new ByteArrayInputStream(pem.group().getBytes(ISO_8859_1))));
            }
        } catch (CertificateException e) {
            throw new IOException(file + " holds a damaged certificate; copy or issue it again", e);
        }
        if (certificates.isEmpty()) {
            throw new IOException(file + " holds no PEM certificate");
        }
        return certificates;
    }

    @Override
    public String toString() {
        return chain.get(0).getSubjectX500Principal().toString();
    }

    private static String readText(Path file) throws IOException {
        if (!Files.isReadable(file)) {
            throw new IOException(file + " does not exist, or this user may not read it");
        }
        return Files.readString(file, ISO_8859_1);
    }

    /** PKCS #8 is the older form plus the name of the algorithm, which the certificate supplies. */
    private static byte[] toPkcs8(byte[] bareKey, PublicKey publicKey) {
        return Der.element(
                Der.SEQUENCE,
                Der.element(Der.INTEGER, new byte[1]),
                Der.firstChild(publicKey.getEncoded()),
                Der.element(Der.OCTET_STRING, bareKey));
    }

    /** A wrong intermediate would otherwise show only at the clients that verify the chain. */
    private static void requireChain(List<X509Certificate> chain, Path file) throws IOException {
        for (int i = 1; i < chain.size(); i++) {
            X509Certificate issued = chain.get(i - 1);
            if (!issued.getIssuerX500Principal().equals(chain.get(i).getSubjectX500Principal())) {
                throw new IOException(
                        "in " + file + ", the certificate after " + issued.getSubjectX500Principal()
                                + " is not its issuer. Put the relay's certificate first, and each issuer after what it issued");
            }
        }
    }

    /** A wrong key would otherwise show only as failed handshakes. */
    private static void requirePair(PrivateKey key, PublicKey publicKey) throws GeneralSecurityException {
        Signature signature = Signature.getInstance(
                switch (key.getAlgorithm()) {
                    case "RSA" -> "SHA256withRSA";
                    case "EC" -> "SHA256withECDSA";
                    default -> key.getAlgorithm();
                });
        signature.initSign(key);
        byte[] signed = signature.sign();
        signature.initVerify(publicKey);
        if (!signature.verify(signed)) {
            throw new GeneralSecurityException("the keys are not a pair");
        }
    }
}
