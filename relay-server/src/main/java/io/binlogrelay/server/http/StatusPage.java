package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.Base64;
import java.util.List;
import java.util.stream.Collectors;

/** The status page: one document, put together from the files beside this class. */
record StatusPage(String html, String contentSecurityPolicy) {
    private static final List<String> SCRIPTS =
            List.of("format.js", "charts.js", "archive.js", "consumers.js", "page.js");

    static StatusPage load() {
        String style = resource("page.css");
        String script = SCRIPTS.stream().map(StatusPage::resource).collect(Collectors.joining("\n"));
        return new StatusPage(
                resource("page.html")
                        .replace("<style></style>", "<style>" + style + "</style>")
                        .replace("<script></script>", "<script>" + script + "</script>"),
                // Only this script runs, and with trusted types it cannot turn a string into markup, even by mistake.
                "default-src 'none'; style-src %s; script-src %s; connect-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; require-trusted-types-for 'script'"
                        .formatted(hash(style), hash(script)));
    }

    /** With line ends as a browser reads them, or the hashes would not match. */
    private static String resource(String name) {
        try (InputStream in = requireNonNull(StatusPage.class.getResourceAsStream(name), name)) {
            return new String(in.readAllBytes(), UTF_8).replace("\r\n", "\n");
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    private static String hash(String text) {
        try {
            byte[] digest = MessageDigest.getInstance("SHA-256").digest(text.getBytes(UTF_8));
            return "'sha256-" + Base64.getEncoder().encodeToString(digest) + "'";
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }
}
