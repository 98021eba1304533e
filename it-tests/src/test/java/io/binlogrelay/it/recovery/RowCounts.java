package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Compares what {@code find} counts with the rows that the source's own mysqlbinlog decodes. */
public final class RowCounts {
    private static final Pattern GTID_OR_ROW = Pattern.compile(
            "(?m)^SET @@SESSION.GTID_NEXT= '(.*)'|^### (INSERT|UPDATE|DELETE)(?: INTO| FROM)? `(.*)`\\.`(.*)`$");

    private RowCounts() {}

    /** By transaction, table and operation. */
    public static void assertSame(Mysql source, Relay relay) {
        relay.awaitCaughtUp(source);
        String json = relay.cli("find", relay.dataDir().toString(), "--json", "--limit=1000000")
                .orFail();
        Map<String, Long> found = new TreeMap<>();
        for (JsonElement each : JsonParser.parseString(json).getAsJsonObject().getAsJsonArray("transactions")) {
            for (JsonElement element : each.getAsJsonObject().getAsJsonArray("changes")) {
                JsonObject change = element.getAsJsonObject();
                if (!change.get("rows").isJsonNull()) {
                    String key = key(
                            text(each.getAsJsonObject(), "gtid"),
                            text(change, "operation"),
                            text(change, "database"),
                            text(change, "table"));
                    found.put(key, change.get("rows").getAsLong());
                }
            }
        }
        assertThat(found).isNotEmpty().isEqualTo(decoded(source));
        assertThat(json).as("events that the relay cannot read").doesNotContainPattern("\"text\": \"\\((?!LOAD DATA)");
    }

    private static Map<String, Long> decoded(Mysql source) {
        List<String> command = source.version().command("mysqlbinlog", "-v", "--base64-output=DECODE-ROWS");
        source.binlogNames().forEach(name -> command.add(source.binlog(name).toString()));
        Map<String, Long> rows = new TreeMap<>();
        String gtid = "";
        for (Matcher line = GTID_OR_ROW.matcher(Program.run(command).orFail()); line.find(); ) {
            if (line.group(1) != null) {
                gtid = line.group(1);
            } else {
                rows.merge(key(gtid, line.group(2), line.group(3), line.group(4)), 1L, Long::sum);
            }
        }
        return rows;
    }

    private static String key(String gtid, String operation, String database, String table) {
        return String.join(" ", gtid, operation.toLowerCase(Locale.ROOT), database, table);
    }

    private static String text(JsonObject object, String key) {
        return object.get(key).getAsString();
    }
}
