package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.http.StatusToken;
import io.binlogrelay.server.transport.TlsIdentity;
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
import javax.net.ssl.HttpsURLConnection;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocketFactory;
import javax.net.ssl.TrustManager;
import javax.net.ssl.X509TrustManager;
import org.jspecify.annotations.Nullable;

/** Fetches /status.json from the relay of a config file, with the TLS and the login that the file asks for. */
final class StatusRequest {

    private static final int TIMEOUT_MS = 10_000;
    private static final int MAX_DOCUMENT_BYTES = 256 << 20;

    private StatusRequest() {}

    /** @throws IOException with a message for the operator */
    static String fetch(Path configFile, ConfigFile.Contact contact, Endpoint address)
            throws IOException, ConfigException {
        Path certificate = contact.tlsCertificate();
        URL url = new URL(certificate == null ? "http" : "https", address.host(), address.port(), "/status.json");
        HttpURLConnection connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        connection.setConnectTimeout(TIMEOUT_MS);
        connection.setReadTimeout(TIMEOUT_MS);
        connection.setInstanceFollowRedirects(false);
        if (certificate != null && connection instanceof HttpsURLConnection secure) {
            secure.setSSLSocketFactory(trustingOnly(certificate));
            // The certificate names the relay as other machines know it. Being that very certificate proves more.
            secure.setHostnameVerifier((host, session) -> true);
        }
        String authorization = authorization(configFile, contact.tokenFile());
        if (authorization != null) {
            connection.setRequestProperty("Authorization", authorization);
        }
        try {
            if (connection.getResponseCode() != HttpURLConnection.HTTP_OK) {
                throw new IOException("HTTP status " + connection.getResponseCode());
            }
            try (InputStream body = connection.getInputStream()) {
                return new String(body.readNBytes(MAX_DOCUMENT_BYTES), UTF_8);
            }
        } catch (IOException e) {
            throw new IOException(
                    "no status from " + url + " (" + e.getMessage() + "). Is the relay running with this config?", e);
        } finally {
            connection.disconnect();
        }
    }

    /** The token goes first, since the config's password may have been edited and not reloaded. */
    private static @Nullable String authorization(Path configFile, @Nullable Path tokenFile)
            throws IOException, ConfigException {
        if (tokenFile == null) {
            return null;
        }
        if (Files.isReadable(tokenFile)) {
            return "Bearer " + StatusToken.read(tokenFile);
        }
        Credentials login = ConfigFile.httpLogin(configFile)
                .orElseThrow(() -> new IOException("the HTTP port needs a login, the config has only its hash, and "
                        + tokenFile + " cannot be read. If the relay is running, run status as its user"));
        String pair = login.user() + ":" + login.password().reveal();
        return "Basic " + Base64.getEncoder().encodeToString(pair.getBytes(UTF_8));
    }

    private static SSLSocketFactory trustingOnly(Path file) throws IOException {
        try {
            SSLContext context = SSLContext.getInstance("TLS");
            context.init(
                    null,
                    new TrustManager[] {
                        new Pin(TlsIdentity.readCertificates(file).get(0), file)
                    },
                    null);
            return context.getSocketFactory();
        } catch (GeneralSecurityException e) {
            throw new IOException("this Java has no TLS: " + e.getMessage(), e);
        }
    }

    private record Pin(X509Certificate expected, Path file) implements X509TrustManager {

        @Override
        public void checkServerTrusted(X509Certificate[] chain, String authType) throws CertificateException {
            if (!chain[0].equals(expected)) {
                throw new CertificateException(
                        "its certificate is not the one in " + file + "; after a renewal, reload");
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
