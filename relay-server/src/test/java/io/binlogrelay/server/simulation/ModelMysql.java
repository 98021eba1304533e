package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.simulation.Network.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A MySQL server as far as a relay can tell. It logs the shared history at its own pace, into its own files. */
final class ModelMysql implements Network.Server {
    private static final Pattern ASSIGNMENT = Pattern.compile("@(\\w+) = '?([^,']*)");
    private static final Pattern FIRST_EVENT = Pattern.compile("SHOW BINLOG EVENTS IN '(.+)' FROM (\\d+) LIMIT 1");
    private static final Pattern SCOPE = Pattern.compile("^(SELECT )?@@(global|session)\\.");

    final String host;
    final ModelLog log;
    boolean up = true;
    boolean writable;

    /** How many transactions of the history it has logged. */
    int applied;

    private final Scheduler scheduler;
    private final boolean gtids;
    private final Map<String, ModelDump> dumpsByUuid = new HashMap<>();

    ModelMysql(Scheduler scheduler, int serverId, boolean gtids) {
        this.scheduler = scheduler;
        this.gtids = gtids;
        this.host = "db" + serverId;
        this.log = new ModelLog(serverId, scheduler.random);
    }

    @Override
    public @Nullable Session accept(Connection connection) {
        return !up
                ? null
                : new Session() {
                    private final Map<String, String> userVariables = new HashMap<>();
                    private @Nullable ModelDump dump;

                    @Override
                    public void query(String sql, Consumer<Reply> answer) {
                        if (sql.startsWith("SET ")) {
                            ASSIGNMENT
                                    .matcher(sql)
                                    .results()
                                    .forEach(each -> userVariables.put(each.group(1), each.group(2)));
                            answer.accept(Reply.OK);
                        } else if (sql.startsWith("SHOW BINLOG EVENTS ")) {
                            answer.accept(firstEvent(sql));
                        } else {
                            answer.accept(new Reply.Rows(List.of(), rows(sql)));
                        }
                    }

                    @Override
                    public void dump(DumpRequest request, String program) {
                        dump = new ModelDump(scheduler, log, connection, request, userVariables);
                        String uuid = userVariables.get("replica_uuid");
                        ModelDump older = uuid == null ? null : dumpsByUuid.put(uuid, dump);
                        if (older != null) {
                            older.refuse("A replica with the same server_uuid/server_id as this replica has connected");
                        }
                    }

                    @Override
                    public void onClosed() {
                        if (dump != null) {
                            dump.end();
                        }
                    }
                };
    }

    @Override
    public String toString() {
        return host;
    }

    /** Only the columns that give the event's place are filled in. */
    private Reply firstEvent(String sql) {
        Matcher asked = FIRST_EVENT.matcher(sql);
        scheduler.require(asked.matches(), () -> "the model of MySQL cannot answer " + sql);
        ModelFile file = log.files().stream()
                .filter(each -> each.name().equals(asked.group(1)))
                .findFirst()
                .orElse(null);
        if (file == null) {
            return new Reply.Failed(ServerError.general(1220, "Could not find target log"));
        }
        byte[] event = file.events().get(Integer.valueOf(asked.group(2)));
        if (event == null) {
            return new Reply.Rows(List.of(), List.of());
        }
        String end = Long.toString(EventView.of(event).logPos());
        return new Reply.Rows(List.of(), List.of(List.of(file.name(), asked.group(2), "", "", end, "")));
    }

    private List<List<@Nullable String>> rows(String sql) {
        if (sql.equals("SHOW BINARY LOGS")) {
            return log.files().stream()
                    .map(file -> List.of(file.name(), Integer.toString(file.size()), "No"))
                    .toList();
        }
        if (sql.equals("SHOW GLOBAL VARIABLES")) {
            return variables().entrySet().stream()
                    .map(each -> List.of(each.getKey(), each.getValue()))
                    .toList();
        }
        if (sql.equals("SELECT UNIX_TIMESTAMP()")) {
            return List.of(List.of(Long.toString(scheduler.instant().getEpochSecond())));
        }
        Map<String, String> variables = variables();
        variables.put("max_user_connections", "0");
        List<String> row = Stream.of(sql.split(", "))
                .map(item -> variables.get(SCOPE.matcher(item).replaceFirst("")))
                .toList();
        scheduler.require(row.stream().allMatch(Objects::nonNull), () -> "the model of MySQL cannot answer " + sql);
        return List.of(row);
    }

    private Map<String, String> variables() {
        return new TreeMap<>(Map.of(
                "log_bin",
                "ON",
                "version",
                "8.4.2",
                "server_id",
                Long.toString(log.serverId()),
                "server_uuid",
                log.uuid().toString(),
                "gtid_mode",
                gtids ? "ON" : "OFF",
                "read_only",
                writable ? "OFF" : "ON",
                "binlog_checksum",
                log.active().checksum().name(),
                "gtid_owned",
                "",
                "gtid_executed",
                log.executed().toString(),
                "gtid_purged",
                log.files().get(0).previous().toString()));
    }
}
