package io.binlogrelay.server.upstream.source;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.client.SessionReset;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.threads.Completions;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.PropertyText;
import java.time.Duration;
import java.time.InstantSource;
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

/** Asks a server who it is and what its binlog holds. The steps run on the connection's event loop. */
public final class SourceProbe {
    /** Only a relay has this variable. It lists the relay's uuid and those of the relays above it. */
    private static final String CHAIN = "binlog_relay_chain";

    /** Values that change with every commit, and secrets. */
    private static final Pattern NOT_SAVED =
            Pattern.compile("gtid_(executed|purged|owned)|" + CHAIN + "|.*(password|secret|token)");

    /** An encrypted file starts with a header that positions do not count. */
    private static final int ENCRYPTION_HEADER_BYTES = 512;

    private static final long LISTING_NANOS = TimeUnit.SECONDS.toNanos(1);

    /**
     * SHOW BINARY LOGS waits for a rotation, which waits for the commits under way, which with semi-sync may wait for
     * this relay's dump. Or the list is too long for one reply. The connection is then of no use, and the relay must do
     * without the list.
     */
    static final class ListingBlocked extends RuntimeException {
        private ListingBlocked() {
            super("the source does not list its files", null, false, false);
        }
    }

    /** What the first query showed of the link and of the source's clock; see {@link SourceFacts}. */
    private record Timing(long askedNanos, long roundTripNanos, Duration clockAhead) {}

    private final RelayIdentity relay;
    private final SourceConfig config;
    private final BinlogStore store;
    private final SyncerThreads threads;
    private final InstantSource clock;

    public SourceProbe(
            RelayIdentity relay, SourceConfig config, BinlogStore store, SyncerThreads threads, InstantSource clock) {
        this.relay = relay;
        this.config = config;
        this.store = store;
        this.threads = threads;
        this.clock = clock;
    }

    /** Fails with {@link ListingBlocked} only if {@code listFiles}. */
    CompletableFuture<SourceFacts> run(SourceConnection connection, boolean listFiles) {
        ServerVersion version = ServerVersion.parse(connection.greeting().version());
        if (version.isMariaDb()) {
            throw SyncFailure.unusable(
                    "the source is MariaDB (" + version.text() + "), whose binlog and GTIDs differ from"
                            + " MySQL's and are not supported. Point the relay at MySQL 5.7 or later with"
                            + " CHANGE REPLICATION SOURCE TO");
        }
        return SessionReset.run(connection).thenCompose(reset -> ask(connection, version, listFiles));
    }

    private CompletableFuture<SourceFacts> ask(SourceConnection connection, ServerVersion version, boolean listFiles) {
        long askedNanos = threads.nanoTime();
        return rows(connection, "SELECT UNIX_TIMESTAMP()").thenCompose(time -> {
            Timing timing = timing(askedNanos, time);
            // Files before variables: a setting that changes between the two then comes with a file that is not listed.
            CompletableFuture<Reply> listing =
                    listFiles ? listFiles(connection, version, timing) : CompletableFuture.completedFuture(Reply.OK);
            return listing.thenCompose(files -> readSettings(connection, timing, files));
        });
    }

    private Timing timing(long askedNanos, List<List<@Nullable String>> time) {
        long seconds = parsed(() -> Long.parseLong(cell(time.get(0), 0))) - clock.millis() / 1000;
        // Both clocks are read in whole seconds, so a difference of one may only mean that a second began in between.
        Duration clockAhead = Duration.ofSeconds(Math.abs(seconds) > 1 ? seconds : 0);
        return new Timing(askedNanos, threads.nanoTime() - askedNanos, clockAhead);
    }

    private CompletableFuture<Reply> listFiles(SourceConnection connection, ServerVersion version, Timing timing) {
        CompletableFuture<Reply> listing = connection.query("SHOW BINARY LOGS");
        boolean indispensable = version.isRelay()
                || (config.startAt().equals(SourceConfig.NEWEST) && store.view().isEmpty());
        if (indispensable) {
            return listing;
        }
        Runnable giveUp = () -> listing.completeExceptionally(new ListingBlocked());
        ScheduledFuture<?> deadline =
                threads.loop().schedule(giveUp, LISTING_NANOS + 2 * timing.roundTripNanos(), TimeUnit.NANOSECONDS);
        return listing.whenComplete((reply, failure) -> deadline.cancel(false))
                .exceptionallyCompose(failure -> CompletableFuture.failedFuture(
                        Completions.cause(failure) instanceof MalformedPacketException
                                ? new ListingBlocked()
                                : failure));
    }

    private CompletableFuture<SourceFacts> readSettings(SourceConnection connection, Timing timing, Reply files) {
        return rows(connection, "SHOW GLOBAL VARIABLES").thenCompose(rows -> {
            Map<String, String> variables = new HashMap<>();
            rows.forEach(row -> variables.put(cell(row, 0).toLowerCase(Locale.ROOT), cell(row, 1)));
            if (!parsed(() -> PropertyText.required(variables, "log_bin")).equals("ON")) {
                throw SyncFailure.unfit("the source writes no binlog. Restart it with log_bin on");
            }
            // MySQL lists its files one to a line. Its own error would lead to remedies that do not help.
            String base = variables.getOrDefault("log_bin_basename", "");
            if (base.lastIndexOf('\n') > base.lastIndexOf('/')) {
                throw SyncFailure.unfit("the source cannot find its own binlog files, since their name has a line feed."
                        + " Restart it with another log_bin and, if that is set, another log_bin_index");
            }
            boolean isRelay = variables.containsKey(CHAIN);
            // gtid_owned is read before gtid_executed, so that a commit between the two is in one of them.
            var gtids = rows(
                    connection,
                    "SELECT %s, @@global.gtid_executed, @@global.gtid_purged"
                            .formatted(isRelay ? "@@global." + CHAIN : "@@global.gtid_owned"));
            var generations = isRelay
                    ? rows(connection, "SHOW RELAY GENERATIONS")
                    : CompletableFuture.completedFuture(List.<List<@Nullable String>>of());
            return CompletableFuture.allOf(gtids, generations)
                    .thenApply(all -> parsed(
                            () -> facts(timing, variables, files, gtids.join().get(0), generations.join())));
        });
    }

    private SourceFacts facts(
            Timing timing,
            Map<String, String> variables,
            Reply files,
            List<@Nullable String> gtids,
            List<List<@Nullable String>> generations) {
        boolean isRelay = variables.containsKey(CHAIN);
        GtidSet purged = GtidSet.parse(cell(gtids, 2));
        List<Origin> origins = isRelay
                ? generations.stream().map(SourceProbe::relayOrigin).toList()
                : List.of(mysqlOrigin(variables, purged));
        if (origins.isEmpty()) {
            throw SyncFailure.unfit("the source is a relay that has no binlog yet");
        }
        List<UUID> chain = isRelay
                ? Stream.of(cell(gtids, 0).split(",", -1)).map(UUID::fromString).toList()
                : List.of();
        if (chain.contains(relay.uuid())) {
            throw SyncFailure.loop();
        }
        variables.keySet().removeIf(NOT_SAVED.asMatchPredicate());
        return new SourceFacts(
                Map.copyOf(variables),
                origins,
                files(files),
                GtidSet.parse(cell(gtids, 1)),
                isRelay ? GtidSet.EMPTY : OwnedGtids.parse(cell(gtids, 0)),
                purged,
                chain,
                timing.clockAhead(),
                timing.askedNanos(),
                timing.roundTripNanos());
    }

    private Origin mysqlOrigin(Map<String, String> variables, GtidSet purged) {
        long serverId = Long.parseLong(PropertyText.required(variables, "server_id"));
        if (serverId == relay.serverId()) {
            throw SyncFailure.unusable("the source and the relay both have server id " + serverId
                    + ". Give the relay a server_id of its own and restart it, or change the source's and run"
                    + " START REPLICA");
        }
        UUID uuid = UUID.fromString(PropertyText.required(variables, "server_uuid"));
        String version = PropertyText.required(variables, "version");
        return new Origin(1, new Manifest(uuid, serverId, version, purged, null), "", false);
    }

    private static Origin relayOrigin(List<@Nullable String> row) {
        return new Origin(Integer.parseInt(cell(row, 0)), Manifest.decode(cell(row, 2)), cell(row, 1), true);
    }

    private static List<Position> files(Reply reply) {
        if (reply instanceof Reply.Failed failed && failed.error().code() == ServerError.PRIVILEGE_MISSING) {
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

    private static CompletableFuture<List<List<@Nullable String>>> rows(SourceConnection connection, String sql) {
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
            throw SyncFailure.unfit(
                    "the source does not answer as MySQL does (" + Reason.of(e) + "). Check its address");
        }
    }
}
