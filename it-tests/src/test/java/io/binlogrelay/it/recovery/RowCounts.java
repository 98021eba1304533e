package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.workload.RandomTables;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Compares what {@code find} counts with the rows that the source's own mysqlbinlog decodes. */
public final class RowCounts {
    private static final Pattern LINE = Pattern.compile("(?m)^SET @@SESSION.GTID_NEXT= '(.*)'"
            + "|### (INSERT|UPDATE|DELETE)(?: INTO| FROM)? `(.*)`\\.`(.*)`$"
            + "|Don't know how to handle column type=255");

    private record Key(String gtid, String operation, String database, String table) {}

    private RowCounts() {}

    /**
     * By transaction, table and operation. At a GEOMETRY value mysqlbinlog drops the rest of the event, so for the {@link
     * RandomTables} the rows that were inserted and not deleted are also compared with those that the server has.
     */
    public static void assertSame(Mysql source, Relay relay) {
        relay.awaitCaughtUp(source);
        Map<Key, Long> found = found(relay);
        Map<String, Long> left = new HashMap<>();
        found.forEach((key, rows) -> {
            if (key.database().equals(RandomTables.DATABASE) && !key.operation().equals("update")) {
                left.merge(key.table(), key.operation().equals("insert") ? rows : -rows, Long::sum);
            }
        });
        assertThat(left)
                .isNotEmpty()
                .allSatisfy((table, rows) -> assertThat(rows)
                        .isEqualTo(source.sql().number("SELECT COUNT(*) FROM " + RandomTables.DATABASE + "." + table)));

        Set<Key> cutShort = new HashSet<>();
        Map<Key, Long> decoded = decoded(source, cutShort);
        found.keySet().removeAll(cutShort);
        decoded.keySet().removeAll(cutShort);
        assertThat(found).hasSizeGreaterThan(cutShort.size()).containsExactlyInAnyOrderEntriesOf(decoded);
    }

    private static Map<Key, Long> found(Relay relay) {
        String json = relay.cli("find", relay.dataDir().toString(), "--json", "--limit=1000000")
                .orFail();
        assertThat(json).as("events that the relay cannot read").doesNotContainPattern("\"text\": \"\\((?!LOAD DATA)");
        Map<Key, Long> found = new HashMap<>();
        for (JsonElement each : JsonParser.parseString(json).getAsJsonObject().getAsJsonArray("transactions")) {
            for (JsonElement element : each.getAsJsonObject().getAsJsonArray("changes")) {
                JsonObject change = element.getAsJsonObject();
                if (!change.get("rows").isJsonNull()) {
                    Key key = new Key(
                            text(each.getAsJsonObject(), "gtid"),
                            text(change, "operation"),
                            text(change, "database"),
                            text(change, "table"));
                    found.put(key, change.get("rows").getAsLong());
                }
            }
        }
        return found;
    }

    private static Map<Key, Long> decoded(Mysql source, Set<Key> cutShort) {
        List<String> command = source.version().command("mysqlbinlog", "-v", "--base64-output=DECODE-ROWS");
        source.binlogNames().forEach(name -> command.add(source.binlog(name).toString()));
        Map<Key, Long> rows = new HashMap<>();
        String gtid = "";
        Key last = null;
        for (Matcher line = LINE.matcher(Program.run(command).orFail()); line.find(); ) {
            if (line.group(1) != null) {
                gtid = line.group(1);
            } else if (line.group(2) != null) {
                last = new Key(gtid, line.group(2).toLowerCase(Locale.ROOT), line.group(3), line.group(4));
                rows.merge(last, 1L, Long::sum);
            } else {
                cutShort.add(last);
            }
        }
        return rows;
    }

    private static String text(JsonObject object, String key) {
        return object.get(key).getAsString();
    }
}
