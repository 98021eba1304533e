package io.binlogrelay.server.audit;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.status.Counters;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.time.InstantSource;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CopyOnWriteArrayList;

/** An audit trail that a test can read. */
public final class RecordedAudit {

    private static final InetSocketAddress ADDRESS = new InetSocketAddress(InetAddress.getLoopbackAddress(), 1);

    private final List<String> lines = new CopyOnWriteArrayList<>();
    private final AuditTrail trail =
            new AuditTrail(AuditFormat.JSON, InstantSource.system(), Runnable::run, lines::add, new Counters());

    /** For a client whose lines the test does not read. */
    public static ClientAudit unread() {
        return new RecordedAudit().client("user");
    }

    public AuditTrail trail() {
        return trail;
    }

    public ClientAudit client(String account) {
        return new ClientAudit(trail, 1, account, ADDRESS, "");
    }

    public String text() {
        return String.join("\n", lines);
    }

    /** The fields of each line so far. */
    public List<Map<String, String>> lines() {
        return lines.stream().map(RecordedAudit::fields).toList();
    }

    public List<Map<String, String>> lines(AuditEvent event) {
        return lines().stream()
                .filter(line -> line.get("event").equals(event.toString()))
                .toList();
    }

    private static Map<String, String> fields(String line) {
        JsonObject json = JsonParser.parseString(line).getAsJsonObject();
        Map<String, String> fields = new LinkedHashMap<>();
        json.asMap().forEach((name, value) -> fields.put(name, value.getAsString()));
        return fields;
    }
}
