package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.storage.segment.Manifest;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Builds what a probe would have found at a server, for the decisions that depend on nothing else. */
public final class ProbedSource {
    private final String host;
    private final List<Origin> origins = new ArrayList<>();
    private final Map<String, String> variables = new HashMap<>(Map.of("gtid_mode", "ON", "read_only", "OFF"));
    private List<Position> files = List.of();
    private GtidSet executed = GtidSet.EMPTY;
    private GtidSet purged = GtidSet.EMPTY;

    private ProbedSource(String host) {
        this.host = host;
    }

    /** A writable MySQL server with GTIDs on. */
    public static ProbedSource mysql(String host, int serverId) {
        return of(host, mysqlOrigin(serverId));
    }

    public static ProbedSource relay(String host, Origin... generations) {
        return of(host, generations);
    }

    public static ProbedSource of(String host, Origin... generations) {
        ProbedSource source = new ProbedSource(host);
        source.origins.addAll(List.of(generations));
        return source;
    }

    public static Origin mysqlOrigin(int serverId) {
        return new Origin(1, manifest(serverId, null), "", false);
    }

    public static Manifest manifest(int serverId, Manifest.@Nullable Handover handover) {
        return new Manifest(uuid(serverId), serverId, "8.4.2", GtidSet.EMPTY, handover);
    }

    public static UUID uuid(int serverId) {
        return new ModelLog(serverId, new Random(0)).uuid();
    }

    /** @param intervals as in {@code 1-3:7} */
    public static GtidSet gtids(int serverId, String intervals) {
        return GtidSet.parse(uuid(serverId) + ":" + intervals);
    }

    public ProbedSource executed(GtidSet gtids) {
        executed = executed.union(gtids);
        return this;
    }

    public ProbedSource purged(GtidSet gtids) {
        purged = gtids;
        return executed(gtids);
    }

    public ProbedSource endingAt(String file, long offset) {
        files = List.of(new Position(file, offset));
        return this;
    }

    public ProbedSource with(String variable, String value) {
        variables.put(variable, value);
        return this;
    }

    public ProbedSource readOnly() {
        return with("read_only", "ON");
    }

    /** It has no connection, so a decision that used one would fail. */
    public Source build() {
        List<UUID> chain = origins.get(0).viaRelay() ? List.of(new UUID(7, 7)) : List.of();
        return new Source(
                new Endpoint(host, 3306),
                "repl",
                null,
                new SourceFacts(
                        variables, origins, files, executed, GtidSet.EMPTY, purged, chain, Duration.ZERO, 0, 0));
    }

    public static SourceConfig config(String startAt, boolean semiSync) {
        return new SourceConfig(
                List.of(new Endpoint("db1", 3306)),
                new Credentials("repl", new Secret("unused")),
                new SourceConfig.Tls(SourceConfig.SslMode.DISABLED, null, null, null),
                SourceConfig.Compression.NONE,
                semiSync,
                startAt,
                Duration.ofMinutes(1),
                Duration.ofSeconds(1),
                Duration.ofMinutes(1),
                Duration.ofMillis(10),
                Duration.ofMillis(10),
                null);
    }

    /** The binlog of server 1: transactions 1 to 3 in binlog.000001, then 4 and 5 in binlog.000002. */
    public static ModelLog logOfFive() {
        ModelLog log = new ModelLog(1, new Random(0));
        for (int number = 1; number <= 5; number++) {
            log.commitRows(100);
            if (number == 3) {
                log.rotate();
            }
        }
        return log;
    }
}
