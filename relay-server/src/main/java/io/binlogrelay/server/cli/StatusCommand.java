package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonParseException;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.Endpoint;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.net.HttpURLConnection;
import java.net.Proxy;
import java.net.URL;
import java.util.Objects;
import java.util.concurrent.Callable;
import java.util.stream.Stream;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.Spec;

@Command(
        name = "status",
        description = {
            "Show a running relay's source, store and slowest consumers, from its HTTP address.",
            "Exits with 1 if the relay is not streaming, may be holding up commits, follows a source that is behind"
                    + " another candidate, or has a damaged file or one that it cannot delete."
        })
final class StatusCommand implements Callable<Integer> {
    private static final int TIMEOUT_MS = 10_000;
    private static final int MAX_DOCUMENT_BYTES = 256 << 20;

    @Spec
    private CommandSpec spec = CommandSpec.create();

    @Mixin
    private ConfigOption config = new ConfigOption();

    @Option(names = "--json", description = "Print /status.json as it is, with every consumer and file.")
    private boolean json;

    @Override
    public Integer call() throws ConfigException, IOException {
        ConfigFile.Contact contact = ConfigFile.contact(config.file());
        Endpoint address = reachable(contact.http());
        String document = fetch(address);
        StatusSummary summary = parse(document, address);
        // If this config's relay could not start because another has its port, the other's status must not pass for it.
        if (summary.relay().serverId() != contact.serverId()) {
            throw new IOException("the relay at %s has server id %d, and %s has %d; check http.address, or restart it"
                    .formatted(address, summary.relay().serverId(), config.file(), contact.serverId()));
        }
        PrintWriter out = spec.commandLine().getOut();
        if (json) {
            out.println(document.strip());
        } else {
            summary.print(out);
        }
        return summary.isHealthy() ? Exit.OK : Exit.FAULT;
    }

    /** A listener on every interface is asked on loopback. */
    private static Endpoint reachable(Endpoint listening) {
        return switch (listening.host()) {
            case "0.0.0.0" -> new Endpoint("127.0.0.1", listening.port());
            case "::" -> new Endpoint("::1", listening.port());
            default -> listening;
        };
    }

    private static String fetch(Endpoint address) throws IOException {
        URL url = new URL("http", address.host(), address.port(), "/status.json");
        HttpURLConnection connection = (HttpURLConnection) url.openConnection(Proxy.NO_PROXY);
        connection.setConnectTimeout(TIMEOUT_MS);
        connection.setReadTimeout(TIMEOUT_MS);
        connection.setInstanceFollowRedirects(false);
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

    static StatusSummary parse(String document, Endpoint address) throws IOException {
        String foreign = "what answers at " + address + " is not a binlog-relay; check http.address";
        try {
            StatusSummary summary = Json.GSON.fromJson(document, StatusSummary.class);
            if (summary == null
                    || Stream.of(summary.relay(), summary.syncer(), summary.store())
                            .anyMatch(Objects::isNull)) {
                throw new IOException(foreign);
            }
            return summary;
        } catch (JsonParseException e) {
            throw new IOException(foreign, e);
        }
    }
}
