package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.transport.TlsIdentity;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.PropertyText;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.LinkOption;
import java.nio.file.Path;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * How a running relay's HTTP port is reached. The relay keeps this in its data folder, because its config file may since have
 * been edited or broken.
 *
 * @param configFile the file that the relay was started with
 * @param certificate the {@link #fingerprint} of the port's certificate; null for plain HTTP
 */
public record RunningRelay(
        Path configFile,
        long serverId,
        Endpoint http,
        @Nullable String certificate,
        boolean asksForLogin) {
    private static final String FILE = "running";
    private static final int MAX_BYTES = 64 << 10;

    /** Blocks to read the certificate. */
    public static RunningRelay of(
            Path configFile, long serverId, Endpoint http, @Nullable Path certificate, boolean asksForLogin)
            throws IOException {
        try {
            String print = certificate == null
                    ? null
                    : fingerprint(TlsIdentity.readCertificates(certificate).get(0));
            return new RunningRelay(configFile.toAbsolutePath(), serverId, http, print, asksForLogin);
        } catch (CertificateException e) {
            throw new IOException("cannot read " + certificate + ": " + Reason.of(e), e);
        }
    }

    public static String fingerprint(X509Certificate certificate) throws CertificateException {
        try {
            return HexFormat.of().formatHex(MessageDigest.getInstance("SHA-256").digest(certificate.getEncoded()));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java has SHA-256", e);
        }
    }

    /**
     * Empty if the folder has no note that this user can read, or has that of another config file, as a copy of a data folder
     * does. Follows no link, since root may be the one who reads.
     */
    public static Optional<RunningRelay> find(Path dataDir, Path configFile) {
        try (InputStream in = Files.newInputStream(dataDir.resolve(FILE), LinkOption.NOFOLLOW_LINKS)) {
            Map<String, String> values = PropertyText.parse(new String(in.readNBytes(MAX_BYTES), UTF_8));
            RunningRelay noted = new RunningRelay(
                    Path.of(PropertyText.required(values, "config")),
                    Long.parseLong(PropertyText.required(values, "server_id")),
                    new Endpoint(
                            PropertyText.required(values, "host"),
                            Integer.parseInt(PropertyText.required(values, "port"))),
                    values.get("certificate"),
                    Boolean.parseBoolean(values.get("login")));
            return Files.isSameFile(noted.configFile, configFile) ? Optional.of(noted) : Optional.empty();
        } catch (IOException | IllegalArgumentException absentOrDamaged) {
            return Optional.empty();
        }
    }

    /** Blocks. If it fails, it leaves no older note, which would mislead. */
    public void save(Disk disk, Path dataDir) throws IOException {
        Map<String, String> values = new HashMap<>(Map.of(
                "config", configFile.toString(),
                "server_id", Long.toString(serverId),
                "host", http.host(),
                "port", Integer.toString(http.port()),
                "login", Boolean.toString(asksForLogin)));
        if (certificate != null) {
            values.put("certificate", certificate);
        }
        try {
            disk.replace(dataDir.resolve(FILE), PropertyText.format(values).getBytes(UTF_8));
        } catch (IOException e) {
            remove(disk, dataDir);
            throw e;
        }
    }

    /** Blocks. For a relay that stops, or fails to start. */
    public static void remove(Disk disk, Path dataDir) {
        try {
            disk.delete(dataDir.resolve(FILE));
        } catch (IOException e) {
            // The note then stays, as after a crash, and leads to a port that is closed or has another server id.
        }
    }
}
