package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.simulation.Network.Session;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.TreeMap;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A MySQL server as far as a relay can tell. It logs the shared history at its own pace, into its own files. */
final class ModelMysql implements Network.Server {
    private static final Pattern ASSIGNMENT = Pattern.compile("@(\\w+) = '?([^,']*)");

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
        List<String> row = Stream.of(sql.split(", "))
                .map(item -> variables().get(item.replaceFirst("^(SELECT )?@@global\\.", "")))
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
