package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.simulation.Network.Session;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.TreeMap;
import java.util.UUID;
import java.util.function.Consumer;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A MySQL server as far as a relay can tell. It logs the shared history at its own pace, into its own files. */
final class ModelMysql implements Network.Server {
    private static final Pattern ASSIGNMENT = Pattern.compile("@(\\w+) = '?([^,']*)");
    private static final Pattern FIRST_EVENT = Pattern.compile("SHOW BINLOG EVENTS IN '(.+)' FROM (\\d+) LIMIT 1");
    private static final Pattern SCOPE = Pattern.compile("^(SELECT )?@@(global|session)\\.");

    final String host;
    final ModelLog log;
    final Set<ModelFile> tornFiles = new HashSet<>();
    boolean up = true;
    boolean writable;
    UUID uuid;

    /** How many transactions of the history it has logged. */
    int applied;

    /** How many it had back after its last restore. None of those is still committing. */
    int restored;

    /** Executed, and in no file. */
    GtidSet unlogged = GtidSet.EMPTY;

    private final Scheduler scheduler;
    private final Scenario scenario;
    private final Spell failingDumps;
    private final Map<String, ModelDump> dumpsByUuid = new HashMap<>();
    private final List<Visit> visits = new ArrayList<>();

    /** Logged, and not yet committed. Later transactions queue behind the first. */
    private final List<Gtid> committing = new ArrayList<>();

    /** One-shot dumps are too short for a fault at a random time to meet them. */
    private boolean dumpsAreKilled = true;

    ModelMysql(Scheduler scheduler, Scenario scenario, int serverId) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.failingDumps = new Spell(scheduler);
        this.host = "db" + serverId;
        this.log = new ModelLog(serverId, scheduler.random);
        this.uuid = log.uuid();
    }

    @Override
    public @Nullable Session accept(Connection connection) {
        if (!up) {
            return null;
        }
        visits.removeIf(earlier -> earlier.connection.isOverForServer());
        Visit visit = new Visit(connection);
        visits.add(visit);
        return visit;
    }

    /** Whether the account of the process's relay may have no further connection. */
    boolean isFullFor(RelayProcess process) {
        return up
                && scenario.oneConnection()
                && visits.stream()
                        .anyMatch(visit -> visit.connection.involves(process) && !visit.connection.isOverForServer());
    }

    /** A rotation does not wait for an XA COMMIT or a MyISAM change, and leaves its GTID out of Previous_gtids. */
    void rotate() {
        List<ModelFile.Placed> logged = log.active().transactions();
        if (committing.isEmpty() && !logged.isEmpty() && applied > restored && scenario.gtids() && scheduler.oneIn(3)) {
            committing.add(logged.get(logged.size() - 1).transaction().gtid());
            scheduler.after(scheduler.upTo(8 * Scheduler.SECOND), this::finishCommits);
        }
        if (committing.isEmpty()) {
            log.rotate(scenario.checksums() || scheduler.oneIn(2) ? Checksum.CRC32 : Checksum.NONE);
        } else {
            log.rotateOmitting(owned());
            scheduler.count("Previous_gtids that omits a GTID", this + " " + log.active() + " " + owned());
        }
    }

    void apply(ModelTransaction transaction) {
        applied++;
        log.commit(transaction);
        if (!committing.isEmpty()) {
            committing.add(transaction.gtid());
        }
    }

    /** The recovery of MySQL 5.7 keeps the first events of an XA transaction that a crash cut short. Call before that. */
    void tearTransaction() {
        scheduler.count("file that ends inside a transaction", this + " " + log.active());
        tornFiles.add(log.active());
        log.active().add(Draft.gtid(null, Draft.TIME * 1_000_000), Draft.query("XA START 'x'"), Draft.tableMap(1));
    }

    void finishCommits() {
        committing.clear();
    }

    /** The server runs out of file descriptors for a while, or somebody runs KILL QUERY on a dump thread. */
    void disturbDumps() {
        if (scheduler.oneIn(2)) {
            failingDumps.begin(scheduler.upTo(6 * Scheduler.SECOND));
        } else if (!visits.isEmpty()) {
            scheduler.anyOf(visits).killQuery();
        }
    }

    void heal() {
        failingDumps.end();
        dumpsAreKilled = false;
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
        variables.put("max_user_connections", scenario.oneConnection() ? "1" : "0");
        List<String> row = Stream.of(sql.split(", "))
                .map(item -> variables.get(SCOPE.matcher(item).replaceFirst("")))
                .toList();
        scheduler.require(row.stream().allMatch(Objects::nonNull), () -> "the model of MySQL cannot answer " + sql);
        return List.of(row);
    }

    private GtidSet owned() {
        GtidSet.Builder owned = new GtidSet.Builder();
        committing.forEach(owned::add);
        return owned.build();
    }

    private Map<String, String> variables() {
        Map<String, String> variables = new TreeMap<>();
        variables.put("log_bin", "ON");
        variables.put("version", "8.4.2");
        variables.put("server_id", Long.toString(log.serverId()));
        variables.put("server_uuid", uuid.toString());
        variables.put("gtid_mode", scenario.gtids() ? "ON" : "OFF");
        variables.put("read_only", writable ? "OFF" : "ON");
        variables.put("log_replica_updates", scenario.unlogged() ? "OFF" : "ON");
        variables.put("binlog_checksum", log.active().checksum().name());
        variables.put(
                "gtid_owned", committing.stream().map(gtid -> gtid + "#42").collect(Collectors.joining(",")));
        variables.put(
                "gtid_executed", log.executed().minus(owned()).union(unlogged).toString());
        variables.put("gtid_purged", log.purged().union(unlogged).toString());
        return variables;
    }

    private final class Visit implements Session {
        private final Connection connection;
        private final Map<String, String> userVariables = new HashMap<>();
        private @Nullable ModelDump dump;

        Visit(Connection connection) {
            this.connection = connection;
        }

        @Override
        public void query(String sql, Consumer<Reply> answer) {
            if (sql.startsWith("SET ")) {
                ASSIGNMENT.matcher(sql).results().forEach(each -> userVariables.put(each.group(1), each.group(2)));
                answer.accept(Reply.OK);
            } else if (sql.equals("SHOW BINARY LOGS") && !scenario.listsFiles()) {
                answer.accept(new Reply.Failed(new ServerError(
                        1227, "42000", "Access denied; you need the REPLICATION CLIENT privilege for this operation")));
            } else if (sql.startsWith("SHOW BINLOG EVENTS ")) {
                answer.accept(firstEvent(sql));
            } else {
                answer.accept(new Reply.Rows(List.of(), rows(sql)));
            }
        }

        @Override
        public void dump(DumpRequest request, String program) {
            dump = new ModelDump(scheduler, log, connection, request, userVariables, failingDumps);
            String replica = userVariables.get("replica_uuid");
            ModelDump older = replica == null ? null : dumpsByUuid.put(replica, dump);
            if (older != null) {
                older.refuse("A replica with the same server_uuid/server_id as this replica has connected");
            }
            if (!request.blocking() && dumpsAreKilled && scheduler.oneIn(8)) {
                dump.kill();
            }
        }

        @Override
        public void onClosed() {
            visits.remove(this);
            if (dump != null) {
                dump.end();
            }
        }

        void killQuery() {
            if (dump != null) {
                dump.kill();
            }
        }
    }
}
