package io.binlogrelay.it.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Unchecked;
import java.io.IOException;
import java.net.URI;
import java.net.URLEncoder;
import java.net.http.HttpClient;
import java.net.http.HttpRequest;
import java.net.http.HttpResponse;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A real Prometheus on loopback that scrapes relays. It ends with the lab. */
final class Prometheus {
    private final HttpClient client =
            HttpClient.newBuilder().proxy(HttpClient.Builder.NO_PROXY).build();
    private final String address = "127.0.0.1:" + Ports.claim();
    private final Process process;

    Prometheus(Lab lab, Relay... relays) throws IOException {
        this(lab, jobFor(relays));
    }

    /** @param jobs the items of {@code scrape_configs}, in YAML */
    Prometheus(Lab lab, String jobs) throws IOException {
        Path folder = lab.folder("prometheus");
        Path config = Files.writeString(
                folder.resolve("prometheus.yml"), "global: {scrape_interval: 1s}\nscrape_configs:\n" + jobs);
        process = lab.spawn(
                "prometheus",
                List.of(
                        "prometheus",
                        "--config.file=" + config,
                        "--storage.tsdb.path=" + folder.resolve("data"),
                        "--web.listen-address=" + address));
    }

    private static String jobFor(Relay... relays) {
        List<String> targets = Stream.of(relays)
                .map(relay -> "'127.0.0.1:" + relay.httpPort() + "'")
                .toList();
        return "- {job_name: binlog-relay, static_configs: [{targets: %s}]}\n".formatted(targets);
    }

    void stop() {
        process.destroyForcibly();
    }

    /** The labels of each series in the answer whose value is a number. A query that Prometheus refuses fails the test. */
    List<JsonObject> query(String expression) {
        HttpRequest request = HttpRequest.newBuilder(
                        URI.create("http://" + address + "/api/v1/query?query=" + URLEncoder.encode(expression, UTF_8)))
                .timeout(Lab.PATIENCE)
                .build();
        HttpResponse<String> reply = Unchecked.get(() -> client.send(request, HttpResponse.BodyHandlers.ofString()));
        if (reply.statusCode() == 503) {
            return List.of(); // It is still starting.
        }
        assertThat(reply.statusCode()).as("%s: %s", expression, reply.body()).isEqualTo(200);
        return JsonParser.parseString(reply.body())
                .getAsJsonObject()
                .getAsJsonObject("data")
                .getAsJsonArray("result")
                .asList()
                .stream()
                .map(JsonElement::getAsJsonObject)
                .filter(series ->
                        !series.getAsJsonArray("value").get(1).getAsString().matches("NaN|[+-]Inf"))
                .map(series -> series.getAsJsonObject("metric"))
                .toList();
    }
}
