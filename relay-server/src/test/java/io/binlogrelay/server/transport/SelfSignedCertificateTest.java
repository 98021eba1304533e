package io.binlogrelay.server.transport;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.KeyStore;
import java.security.Signature;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.HexFormat;
import java.util.List;
import javax.net.ssl.TrustManagerFactory;
import javax.net.ssl.X509TrustManager;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SelfSignedCertificateTest {
    private static final int HOST_NAME = 2;

    @TempDir
    Path folder;

    @Test
    void aNewCertificateSuitsRustlsAndMayBeTrustedAsItIs() throws Exception {
        X509Certificate made = load().chain().get(0);

        assertSuitsRustls(made);
        assertTrustedByItsFile(made);
    }

    @Test
    void aStoredVersion1CertificateStaysAndVouchesForTheOnePresented() throws Exception {
        String stored = version1(load());
        Files.writeString(certificateFile(), stored);

        TlsIdentity presented = load();

        assertSuitsRustls(presented.chain().get(0));
        assertTrustedByItsFile(presented.chain().get(0));
        assertThat(presented.chain().get(0).getSubjectX500Principal())
                .isNotEqualTo(presented.chain().get(0).getIssuerX500Principal());
        assertThat(certificateFile()).hasContent(stored);
        assertThat(load()).isEqualTo(presented);
    }

    private TlsIdentity load() throws IOException {
        return SelfSignedCertificate.readOrCreate(certificateFile(), folder.resolve("key.pem"));
    }

    private Path certificateFile() {
        return folder.resolve("certificate.pem");
    }

    private static void assertSuitsRustls(X509Certificate certificate) throws Exception {
        assertThat(certificate.getVersion()).isEqualTo(3);
        assertThat(certificate.getBasicConstraints())
                .as("an authority's path length")
                .isEqualTo(-1);
        assertThat(certificate.getSubjectAlternativeNames()).containsExactly(List.of(HOST_NAME, "binlog-relay"));
    }

    private void assertTrustedByItsFile(X509Certificate presented) throws Exception {
        KeyStore trusted = KeyStore.getInstance(KeyStore.getDefaultType());
        trusted.load(null, null);
        trusted.setCertificateEntry(
                "relay", TlsIdentity.readCertificates(certificateFile()).get(0));
        TrustManagerFactory factory = TrustManagerFactory.getInstance("PKIX");
        factory.init(trusted);
        ((X509TrustManager) factory.getTrustManagers()[0])
                .checkServerTrusted(new X509Certificate[] {presented}, "UNKNOWN");
    }

    /** The certificate that release 0.1.0 wrote for such a key. */
    private static String version1(TlsIdentity identity) throws Exception {
        byte[] algorithm = HexFormat.of().parseHex("300d06092a864886f70d01010b0500");
        byte[] name = HexFormat.of().parseHex("30173115301306035504030c0c62696e6c6f672d72656c6179");
        byte[] content = Der.element(
                Der.SEQUENCE,
                Der.element(Der.INTEGER, new byte[] {7}),
                algorithm,
                name,
                Der.element(
                        Der.SEQUENCE,
                        Der.element(Der.UTC_TIME, "200101000000Z".getBytes(UTF_8)),
                        Der.element(Der.GENERALIZED_TIME, "99991231235959Z".getBytes(UTF_8))),
                name,
                identity.chain().get(0).getPublicKey().getEncoded());
        Signature signature = Signature.getInstance("SHA256withRSA");
        signature.initSign(identity.key());
        signature.update(content);
        byte[] signed = Der.element(
                Der.SEQUENCE, content, algorithm, Der.element(Der.BIT_STRING, new byte[1], signature.sign()));
        return "-----BEGIN CERTIFICATE-----\n" + Base64.getEncoder().encodeToString(signed)
                + "\n-----END CERTIFICATE-----\n";
    }
}
