package io.binlogrelay.server.transport;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.math.BigInteger;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.security.interfaces.RSAPrivateCrtKey;
import java.util.Base64;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class TlsIdentityTest {
    @TempDir
    static Path folder;

    private static Path certificate;
    private static TlsIdentity identity;

    @BeforeAll
    static void create() throws IOException {
        certificate = folder.resolve("cert.pem");
        identity = SelfSignedCertificate.readOrCreate(certificate, folder.resolve("key.pem"));
    }

    @Test
    void theMadeCertificateIsValidAndSignedByItsKey() throws Exception {
        identity.chain().get(0).checkValidity();
        identity.chain().get(0).verify(identity.chain().get(0).getPublicKey());
        assertThat(identity).hasToString("CN=binlog-relay");
    }

    @Test
    void readsAnOldStyleKeyFromTheCertificatesOwnFile() throws IOException {
        RSAPrivateCrtKey key = (RSAPrivateCrtKey) identity.key();
        byte[][] numbers = Stream.of(
                        BigInteger.ZERO,
                        key.getModulus(),
                        key.getPublicExponent(),
                        key.getPrivateExponent(),
                        key.getPrimeP(),
                        key.getPrimeQ(),
                        key.getPrimeExponentP(),
                        key.getPrimeExponentQ(),
                        key.getCrtCoefficient())
                .map(number -> Der.element(Der.INTEGER, number.toByteArray()))
                .toArray(byte[][]::new);
        String base64 = Base64.getMimeEncoder().encodeToString(Der.element(Der.SEQUENCE, numbers));
        String pem = "-----BEGIN RSA PRIVATE KEY-----\r\n" + base64 + "\r\n-----END RSA PRIVATE KEY-----\r\n";
        Path both = Files.writeString(folder.resolve("both.pem"), pem + Files.readString(certificate));
        assertThat(TlsIdentity.read(both, both)).isEqualTo(identity);
    }

    @Test
    void theKeyIsPrivateEvenIfAReadableDraftWasLeft() throws IOException {
        Path key = folder.resolve("again-key.pem");
        Path draft = Files.createFile(folder.resolve("again-key.pem.tmp"));
        Files.setPosixFilePermissions(draft, PosixFilePermissions.fromString("rw-r--r--"));

        SelfSignedCertificate.readOrCreate(folder.resolve("again-cert.pem"), key);

        assertThat(Files.getPosixFilePermissions(key)).isEqualTo(PosixFilePermissions.fromString("rw-------"));
    }

    @Test
    void refusesAChainWithAWrongIssuer() throws Exception {
        String own = Files.readString(certificate);
        byte[] renamed = new String(identity.chain().get(0).getEncoded(), ISO_8859_1)
                .replace("binlog-relay", "somebody-new")
                .getBytes(ISO_8859_1);
        String stranger = "-----BEGIN CERTIFICATE-----\n"
                + Base64.getMimeEncoder().encodeToString(renamed) + "\n-----END CERTIFICATE-----\n";
        Path chain = Files.writeString(folder.resolve("chain.pem"), own + stranger);

        assertThatThrownBy(() -> TlsIdentity.read(chain, folder.resolve("key.pem")))
                .hasMessageContaining("chain.pem, the certificate after CN=binlog-relay is not its issuer");
    }

    @Test
    void namesTheFileThatIsWrong() throws IOException {
        Path otherKey = folder.resolve("other-key.pem");
        SelfSignedCertificate.readOrCreate(folder.resolve("other-cert.pem"), otherKey);
        assertThatThrownBy(() -> TlsIdentity.read(certificate, otherKey))
                .hasMessageContaining("other-key.pem is not the key of the certificate");
        assertThatThrownBy(() -> TlsIdentity.read(otherKey, otherKey))
                .hasMessageEndingWith("other-key.pem holds no PEM certificate");
        assertThatThrownBy(() -> TlsIdentity.read(certificate, certificate))
                .hasMessageContaining("cert.pem holds no unencrypted PEM private key");
    }
}
