package io.binlogrelay.server.upstream.source;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.PropertyText;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** Asks a source who it is and what it has. The steps run on the connection's event loop. */
final class SourceProbe {
    private static final String CHAIN = "binlog_relay_chain";

    /** Values that change with every commit, and secrets. */
    private static final Pattern NOT_SAVED =
            Pattern.compile("gtid_(executed|purged|owned)|" + CHAIN + "|.*(password|secret|token)");

    /** An encrypted file starts with a header that positions do not count. */
    private static final int ENCRYPTION_HEADER_BYTES = 512;

    private static final long LISTING_NANOS = TimeUnit.SECONDS.toNanos(1);

    /**
     * SHOW BINARY LOGS waits for a rotation, which waits for the commits under way, which with semi-sync may wait for
     * this relay's dump. The connection is then of no use, and the relay must do without the list.
     */
    static final class ListingBlocked extends RuntimeException {
        private ListingBlocked() {
            super("the source does not list its files", null, false, false);
        }
    }

    private final Upstream upstream;
    private final SourceConnection connection;
    private final long askedNanos;
    private final Map<String, String> variables = new HashMap<>();
    private long roundTripNanos;
    private Duration clockAhead = Duration.ZERO;

    private SourceProbe(Upstream upstream, SourceConnection connection) {
        this.upstream = upstream;
        this.connection = connection;
        this.askedNanos = upstream.nanoTime();
    }

    /** Fails with {@link ListingBlocked} only if {@code listFiles}. */
    static CompletableFuture<SourceFacts> run(Upstream upstream, SourceConnection connection, boolean listFiles) {
        String version = connection.greeting().version();
        if (ServerVersion.parse(version).isMariaDb()) {
            throw SyncFailure.unusable("the source is MariaDB (" + version + "), whose binlog and GTIDs differ from"
                    + " MySQL's and are not supported. Point the relay at MySQL 5.7 or later with"
                    + " CHANGE REPLICATION SOURCE TO");
        }
        SourceProbe handshake = new SourceProbe(upstream, connection);
        // Files before variables: a setting that changes between the two then comes with a file that is not listed.
        return handshake
                .rows("SELECT UNIX_TIMESTAMP()")
                .thenAccept(handshake::readClock)
                .thenCompose(read -> listFiles ? handshake.listFiles() : CompletableFuture.completedFuture(Reply.OK))
                .thenCompose(files -> handshake
                        .rows("SHOW GLOBAL VARIABLES")
                        .thenCompose(rows -> handshake.afterVariables(files, rows)));
    }

    private void readClock(List<List<@Nullable String>> time) {
        roundTripNanos = upstream.nanoTime() - askedNanos;
        long seconds = parsed(() -> Long.parseLong(cell(time.get(0), 0)))
                - upstream.clock().millis() / 1000;
        // A difference of one may be no more than the tick between two readings.
        clockAhead = Duration.ofSeconds(Math.abs(seconds) > 1 ? seconds : 0);
    }

    private CompletableFuture<Reply> listFiles() {
        CompletableFuture<Reply> listing = connection.query("SHOW BINARY LOGS");
        boolean indispensable =
                ServerVersion.parse(connection.greeting().version()).isRelay()
                        || (upstream.store().view().isEmpty()
                                && upstream.config().startAt().equals(SourceConfig.NEWEST));
        if (indispensable) {
            return listing;
        }
        Runnable giveUp = () -> listing.completeExceptionally(new ListingBlocked());
        ScheduledFuture<?> deadline =
                upstream.loop().schedule(giveUp, LISTING_NANOS + 2 * roundTripNanos, TimeUnit.NANOSECONDS);
        return listing.whenComplete((reply, failure) -> deadline.cancel(false));
    }

    private CompletableFuture<SourceFacts> afterVariables(Reply files, List<List<@Nullable String>> rows) {
        rows.forEach(row -> variables.put(cell(row, 0).toLowerCase(Locale.ROOT), cell(row, 1)));
        if (!"ON".equals(variables.get("log_bin"))) {
            throw SyncFailure.waiting("the source writes no binlog. Restart it with log_bin on");
        }
        boolean relay = variables.containsKey(CHAIN);
        // Owned before executed, so that a commit between the two is in one of them.
        var gtids = rows("SELECT %s, @@global.gtid_executed, @@global.gtid_purged"
                .formatted(relay ? "@@global." + CHAIN : "@@global.gtid_owned"));

        var generations = relay
                ? rows("SHOW RELAY GENERATIONS")
                : CompletableFuture.completedFuture(List.<List<@Nullable String>>of());
        return CompletableFuture.allOf(gtids, generations)
                .thenApply(all -> parsed(() -> facts(relay, gtids.join().get(0), files, generations.join())));
    }

    private SourceFacts facts(
            boolean relay, List<@Nullable String> gtids, Reply files, List<List<@Nullable String>> generations) {
        GtidSet purged = GtidSet.parse(cell(gtids, 2));
        List<Origin> origins =
                relay ? generations.stream().map(SourceProbe::generation).toList() : List.of(itself(purged));
        if (origins.isEmpty()) {
            throw SyncFailure.waiting("the source is a relay that has no binlog yet");
        }
        List<UUID> chain = relay
                ? Stream.of(cell(gtids, 0).split(",", -1)).map(UUID::fromString).toList()
                : List.of();
        if (chain.contains(upstream.relay().uuid())) {
            throw SyncFailure.loop();
        }
        variables.keySet().removeIf(NOT_SAVED.asMatchPredicate());
        return new SourceFacts(
                Map.copyOf(variables),
                origins,
                files(files),
                GtidSet.parse(cell(gtids, 1)),
                relay ? GtidSet.EMPTY : GtidSet.parse(cell(gtids, 0).replaceAll("#\\d+", "")),
                purged,
                chain,
                clockAhead,
                askedNanos,
                roundTripNanos);
    }

    private Origin itself(GtidSet purged) {
        long serverId = Long.parseLong(PropertyText.required(variables, "server_id"));
        if (serverId == upstream.relay().serverId()) {
            throw SyncFailure.unusable("the source and the relay both have server id " + serverId
                    + ". Give the relay a server_id of its own and restart it, or change the source's and run"
                    + " START REPLICA");
        }
        UUID uuid = UUID.fromString(PropertyText.required(variables, "server_uuid"));
        String version = PropertyText.required(variables, "version");
        return new Origin(1, new Manifest(uuid, serverId, version, purged, null), "", false);
    }

    private static Origin generation(List<@Nullable String> row) {
        return new Origin(Integer.parseInt(cell(row, 0)), Manifest.decode(cell(row, 2)), cell(row, 1), true);
    }

    private static List<Position> files(Reply reply) {
        if (reply instanceof Reply.Failed failed && failed.error().code() == SyncFailure.NEEDS_PRIVILEGE) {
            return List.of();
        }
        return rowsOf(reply).stream()
                .map(row -> {
                    boolean encrypted = row.size() > 2 && cell(row, 2).equals("Yes");
                    return new Position(
                            cell(row, 0), Long.parseLong(cell(row, 1)) - (encrypted ? ENCRYPTION_HEADER_BYTES : 0));
                })
                .toList();
    }

    private CompletableFuture<List<List<@Nullable String>>> rows(String sql) {
        return connection.query(sql).thenApply(SourceProbe::rowsOf);
    }

    private static List<List<@Nullable String>> rowsOf(Reply reply) {
        if (reply instanceof Reply.Failed failed) {
            throw SyncFailure.ofServer(failed.error());
        }
        return reply instanceof Reply.Rows result ? result.rows() : List.of();
    }

    private static String cell(List<@Nullable String> row, int column) {
        return column < row.size() ? requireNonNullElse(row.get(column), "") : "";
    }

    private static <T> T parsed(Supplier<T> parser) {
        try {
            return parser.get();
        } catch (IllegalArgumentException | IndexOutOfBoundsException e) {
            throw SyncFailure.waiting(
                    "the source does not answer as MySQL does (" + e.getMessage() + "). Check its address");
        }
    }
}
