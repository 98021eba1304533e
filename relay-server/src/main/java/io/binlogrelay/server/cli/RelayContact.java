package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.http.RunningRelay;
import io.binlogrelay.server.http.StatusToken;
import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.nio.file.Files;
import java.nio.file.Path;
import java.security.GeneralSecurityException;
import java.security.cert.CertificateException;
import java.security.cert.X509Certificate;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/**
 * Reaches the HTTP port of a config file's relay. It goes by the relay's own note in the data folder, so that an edit or a
 * mistake in the file does not hide the relay. A user who cannot read that note gets what the file says.
 */
final class RelayContact {
    private static final int TIMEOUT_MS = 10_000;

    /** A reload may try the source's logins, and wait for a stream. */
    private static final int COMMAND_TIMEOUT_MS = 120_000;

    private static final int MAX_DOCUMENT_BYTES = 256 << 20;

    private final Path configFile;
    private final ConfigFile.Contact inFile;
    private final RunningRelay relay;

    private RelayContact(Path configFile, ConfigFile.Contact inFile, RunningRelay relay) {
        this.configFile = configFile;
        this.inFile = inFile;
        this.relay = relay;
    }

    static RelayContact of(Path configFile) throws ConfigException, IOException {
        ConfigFile.Contact inFile = ConfigFile.contact(configFile);
        RunningRelay noted = Optional.ofNullable(inFile.dataDir())
                .flatMap(folder -> RunningRelay.find(folder, configFile))
                .orElse(null);
        if (noted != null) {
            return new RelayContact(configFile, inFile, noted);
        }
        // With no server id to compare, or an address that a mistake may have hidden, another relay could pass for this
        // one.
        if (!inFile.isSure()) {
            throw new ConfigException(inFile.mistakes());
        }
        return new RelayContact(
                configFile,
                inFile,
                RunningRelay.of(
                        configFile, inFile.serverId(), inFile.http(), inFile.tlsCertificate(), inFile.asksForLogin()));
    }

    long serverId() {
        return relay.serverId();
    }

    /** The file's syntax errors, and its mistakes in the keys that lead to the relay. */
    List<String> mistakes() {
        return inFile.mistakes();
    }

    /** A listener on every interface is asked on loopback. */
    Endpoint address() {
        Endpoint listening = relay.http();
        return switch (listening.host()) {
            case "0.0.0.0" -> new Endpoint("127.0.0.1", listening.port());
            case "::" -> new Endpoint("::1", listening.port());
            default -> listening;
        };
    }

    /** @throws IOException with a message for the operator */
    String status() throws IOException, ConfigException {
        String authorization = relay.asksForLogin() ? statusLogin() : null;
        HttpURLConnection request = request("/status.json", authorization, TIMEOUT_MS);
        try {
            return answer(request);
        } catch (IOException e) {
            throw new IOException(
                    "no status from " + request.getURL() + " (" + Reason.of(e)
                            + "). Is the relay running with this config?",
                    e);
        }
    }

    /** @throws IOException with a message for the operator */
    String reload() throws IOException, ConfigException {
        Path dataDir = inFile.dataDir();
        if (dataDir == null) {
            throw new ConfigException(inFile.mistakes());
        }
        String token = token();
        if (token == null) {
            throw new IOException(
                    Files.notExists(dataDir.resolve(HttpConfig.TOKEN_FILE))
                            ? ("%s has no %s, which a relay writes when it starts. Is the relay running with this config?"
                                            + " If so, send it SIGHUP")
                                    .formatted(dataDir, HttpConfig.TOKEN_FILE)
                            : "cannot read %s in %s. Run reload as the relay's user or as root"
                                    .formatted(HttpConfig.TOKEN_FILE, dataDir));
        }
        HttpURLConnection request = command("/reload", token);
        try {
            return answer(request);
        } catch (IOException e) {
            throw new IOException(
                    "no answer from %s (%s). Is the relay running with this config? If so, its log says whether it has reloaded"
                            .formatted(request.getURL(), Reason.of(e)),
                    e);
        }
    }

    /** @throws ConnectException if nothing listens there */
    String tryLogins() throws IOException {
        String token = token();
        if (token == null) {
            throw new IOException("cannot read " + HttpConfig.TOKEN_FILE + " in data_dir");
        }
        return answer(command("/try-logins", token));
    }

    private HttpURLConnection command(String path, String token) throws IOException {
        HttpURLConnection request = request(path, token, COMMAND_TIMEOUT_MS);
        request.setRequestMethod("POST");
        // Without this, Java would send the request again if the connection broke.
        request.setDoOutput(true);
        request.setFixedLengthStreamingMode(0);
        return request;
    }

    private HttpURLConnection request(String path, @Nullable String authorization, int timeoutMs) throws IOException {
        String certificate = relay.certificate();
        URL url = new URL(
                certificate == null ? "http" : "https",
                address().host(),
                address().port(),
                path);
        HttpURLConnection connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        connection.setConnectTimeout(TIMEOUT_MS);
        connection.setReadTimeout(timeoutMs);
        connection.setInstanceFollowRedirects(false);
        if (certificate != null && connection instanceof HttpsURLConnection secure) {
            secure.setSSLSocketFactory(trustingOnly(certificate));
            // The certificate names the relay as other machines know it. Being that very certificate proves more.
            secure.setHostnameVerifier((host, session) -> true);
        }
        if (authorization != null) {
            connection.setRequestProperty("Authorization", authorization);
        }
        return connection;
    }

    private static String answer(HttpURLConnection request) throws IOException {
        try {
            if (request.getResponseCode() != HttpURLConnection.HTTP_OK) {
                throw new IOException("HTTP status " + request.getResponseCode());
            }
            try (InputStream body = request.getInputStream()) {
                return new String(body.readNBytes(MAX_DOCUMENT_BYTES), UTF_8);
            }
        } finally {
            request.disconnect();
        }
    }

    /** The token goes first, since the config's password may have been edited and not reloaded. */
    private String statusLogin() throws IOException, ConfigException {
        String token = token();
        if (token != null) {
            return token;
        }
        Credentials login = ConfigFile.httpLogin(configFile)
                .orElseThrow(() -> new IOException(
                        "the HTTP port needs a login, the config has only its hash, and " + HttpConfig.TOKEN_FILE
                                + " in data_dir cannot be read. If the relay is running, run status as its user"));
        String pair = login.user() + ":" + login.password().reveal();
        return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
    }

    /** As a header's value; null if this user cannot read it. */
    private @Nullable String token() throws IOException {
        Path dataDir = inFile.dataDir();
        Path file = dataDir == null ? null : dataDir.resolve(HttpConfig.TOKEN_FILE);
        return file != null && Files.isReadable(file) ? "Bearer " + StatusToken.read(file) : null;
    }

    private static SSLSocketFactory trustingOnly(String fingerprint) throws IOException {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(null, new TrustManager[] {new Pin(fingerprint)}, null);
            return context.getSocketFactory();
        } catch (GeneralSecurityException e) {
            throw new IOException("this Java has no TLS: " + Reason.of(e), e);
        }
    }

    private record Pin(String fingerprint) implements X509TrustManager {
        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            if (!RunningRelay.fingerprint(chain[0]).equals(fingerprint)) {
                throw new CertificateException(
                        "its certificate is not the one in http.tls_cert; after a renewal, reload");
            }
        }

        @Override
        public void checkClientTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            throw new CertificateException("only for a client's use");
        }

        @Override
        public X509Certificate[] getAcceptedIssuers() {
            return new X509Certificate[0];
        }
    }
}
