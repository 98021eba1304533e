package io.binlogrelay.it.http;

import static java.util.Objects.requireNonNull;

import com.google.gson.Gson;
import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.io.IOException;
import java.net.URI;
import java.net.http.HttpClient;
import java.net.http.WebSocket;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Base64;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionStage;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One tab of headless Chromium, driven through its DevTools protocol. It can reach nothing but 127.0.0.1. */
final class Browser implements AutoCloseable {
    private static final Gson GSON = new Gson();

    private final Lab lab;
    private final Process process;
    private final WebSocket socket;
    private final Map<Integer, CompletableFuture<JsonObject>> calls = new ConcurrentHashMap<>();
    private final List<String> complaints = new CopyOnWriteArrayList<>();
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private @Nullable String session;
    private int lastId;

    Browser(Lab lab) throws IOException {
        this.lab = lab;
        Path profile = lab.folder("chromium");
        process = lab.spawn("chromium", command(profile));
        Path portFile = profile.resolve("DevToolsActivePort");
        lab.await("Chromium to listen", () -> portFile.toFile().length() > 0);
        URI address = URI.create("ws://127.0.0.1:" + String.join("", Files.readAllLines(portFile)));
        socket = HttpClient.newBuilder()
                .proxy(HttpClient.Builder.NO_PROXY)
                .build()
                .newWebSocketBuilder()
                .buildAsync(address, new Messages())
                .join();
        JsonElement tab =
                call("Target.createTarget", Map.of("url", "about:blank")).get("targetId");
        session = call("Target.attachToTarget", Map.of("targetId", tab, "flatten", true))
                .get("sessionId")
                .getAsString();
        Stream.of("Runtime", "Log", "Network").forEach(domain -> call(domain + ".enable", Map.of()));
        resize(1400, 900);
    }

    /** Loads the relay's page afresh and waits for its first figures. */
    void open(Relay relay) {
        complaints.clear();
        requests.clear();
        call("Page.navigate", Map.of("url", "http://127.0.0.1:" + relay.httpPort() + "/"));
        awaitText("#live", "live");
    }

    /** Loads a page whatever its certificate, and waits for its first figures. */
    void openUnverified(String url) {
        call("Security.setIgnoreCertificateErrors", Map.of("ignore", true));
        call("Page.navigate", Map.of("url", url));
        awaitText("#live", "live");
    }

    void resize(int width, int height) {
        call(
                "Emulation.setDeviceMetricsOverride",
                Map.of("width", width, "height", height, "deviceScaleFactor", 1, "mobile", false));
    }

    /** @param scheme light or dark */
    void prefer(String scheme) {
        call(
                "Emulation.setEmulatedMedia",
                Map.of("features", List.of(Map.of("name", "prefers-color-scheme", "value", scheme))));
    }

    void setTimeZone(String zone) {
        call("Emulation.setTimezoneOverride", Map.of("timezoneId", zone));
    }

    JsonElement evaluate(String script) {
        JsonObject reply = call("Runtime.evaluate", Map.of("expression", script, "returnByValue", true));
        if (reply.has("exceptionDetails")) {
            throw new AssertionError(script + " failed: " + reply);
        }
        return reply.getAsJsonObject("result").get("value");
    }

    /** The text of each element that matches. */
    List<String> texts(String selector) {
        String script = "[...document.querySelectorAll(%s)].map(node => node.textContent)";
        return evaluate(script.formatted(GSON.toJson(selector))).getAsJsonArray().asList().stream()
                .map(JsonElement::getAsString)
                .toList();
    }

    void awaitText(String selector, String part) {
        lab.await(selector + " to show " + part, () -> texts(selector).stream().anyMatch(text -> text.contains(part)));
    }

    /** The page draws its plots again only some time after a {@link #resize}. */
    void awaitWidthAtMost(int pixels) {
        lab.await(
                "the page to fit into " + pixels + " px",
                () -> evaluate("document.documentElement.scrollWidth").getAsInt() <= pixels);
    }

    void click(String selector) {
        evaluate("document.querySelector(%s).click()".formatted(GSON.toJson(selector)));
    }

    /** Replaces the field's text. */
    void type(String selector, String text) {
        evaluate("{const field = document.querySelector(%s); field.focus(); field.select()}"
                .formatted(GSON.toJson(selector)));
        call("Input.insertText", Map.of("text", text));
    }

    /** Of the whole page. */
    void screenshot(Path file) throws IOException {
        String png = call("Page.captureScreenshot", Map.of("captureBeyondViewport", true))
                .get("data")
                .getAsString();
        Files.write(file, Base64.getDecoder().decode(png));
    }

    /** Uncaught exceptions, failed loads and breaches of the content security policy since {@link #open}. */
    List<String> complaints() {
        return List.copyOf(complaints);
    }

    /** The URLs loaded since {@link #open}. */
    List<String> requests() {
        return List.copyOf(requests);
    }

    /** Its children too, or they would write into the profile while the lab deletes it. */
    @Override
    public void close() {
        socket.abort();
        List<ProcessHandle> children = process.descendants().toList();
        process.destroyForcibly();
        children.forEach(ProcessHandle::destroyForcibly);
    }

    private JsonObject call(String method, Map<String, ?> parameters) {
        CompletableFuture<JsonObject> reply = new CompletableFuture<>();
        calls.put(++lastId, reply);
        Map<String, Object> message = new HashMap<>(Map.of("id", lastId, "method", method, "params", parameters));
        if (session != null) {
            message.put("sessionId", session);
        }
        socket.sendText(GSON.toJson(message), true).join();
        JsonObject answer =
                reply.orTimeout(Lab.PATIENCE.toSeconds(), TimeUnit.SECONDS).join();
        if (answer.has("error")) {
            throw new AssertionError(method + " failed: " + answer);
        }
        return answer.getAsJsonObject("result");
    }

    private static List<String> command(Path profile) {
        Path chromium = Program.find("chromium")
                .or(() -> Program.find("chromium-browser"))
                .or(() -> Program.find("google-chrome"))
                .orElseThrow(() -> new IllegalStateException("no chromium on PATH; install Debian's chromium"));
        List<String> command = new ArrayList<>(List.of(
                chromium.toString(),
                "--headless",
                "--disable-gpu",
                "--hide-scrollbars",
                "--disable-quic",
                "--disable-dev-shm-usage",
                "--no-first-run",
                "--disable-background-networking",
                "--disable-component-update",
                "--disable-sync",
                "--no-proxy-server",
                "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
                "--remote-debugging-port=0",
                "--user-data-dir=" + profile));
        if (System.getProperty("user.name").equals("root")) {
            // Chromium does not start as root with its sandbox.
            command.add("--no-sandbox");
        }
        command.add("about:blank");
        return command;
    }

    private final class Messages implements WebSocket.Listener {
        private final StringBuilder partial = new StringBuilder();

        @Override
        public @Nullable CompletionStage<?> onText(WebSocket from, CharSequence text, boolean last) {
            partial.append(text);
            if (last) {
                receive(JsonParser.parseString(partial.toString()).getAsJsonObject());
                partial.setLength(0);
            }
            from.request(1);
            return null;
        }

        private void receive(JsonObject message) {
            if (message.has("id")) {
                requireNonNull(calls.remove(message.get("id").getAsInt())).complete(message);
                return;
            }
            JsonObject details = message.getAsJsonObject("params");
            switch (message.get("method").getAsString()) {
                case "Runtime.exceptionThrown", "Log.entryAdded" -> complaints.add(details.toString());
                case "Network.requestWillBeSent" ->
                    requests.add(details.getAsJsonObject("request").get("url").getAsString());
                default -> {}
            }
        }
    }
}
