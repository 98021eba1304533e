package io.binlogrelay.server.sql.show;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.SyncerControl;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.Locale;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** SHOW STATUS and COM_STATISTICS: the figures that MySQL has too, then all of the relay's own. Thread-safe. */
final class StatusResults {
    private final Sessions sessions;
    private final SyncerControl syncer;
    private final Supplier<@Nullable ArchiveStatus> archive;
    private final Counters counters;
    private final InstantSource clock;
    private final Instant started;

    StatusResults(
            Sessions sessions,
            SyncerControl syncer,
            Supplier<@Nullable ArchiveStatus> archive,
            Counters counters,
            InstantSource clock) {
        this.sessions = sessions;
        this.syncer = syncer;
        this.archive = archive;
        this.counters = counters;
        this.clock = clock;
        this.started = clock.instant();
    }

    Reply status(Statement.ShowStatus show, Scope scope) {

        // Rows are computed only if the filter keeps them. Some walk every session, which would be too slow for the
        // Ssl_version that clients ask for at each login.
        SortedMap<String, Supplier<Object>> rows = new TreeMap<>(String.CASE_INSENSITIVE_ORDER);
        rows.put("Threads_connected", () -> sessions.list().size());
        rows.put("Threads_running", () -> count(session -> session.activity() != SessionStatus.Activity.IDLE));
        rows.put("Relay_active_dumps", () -> count(session -> session.dump() != null));

        rows.put("Uptime", this::uptimeSeconds);
        rows.put("Connections", () -> counters.get(Counter.CONNECTIONS));
        rows.put("Aborted_connects", () -> counters.get(Counter.FAILED_LOGINS));
        rows.put("Connection_errors_max_connections", () -> counters.get(Counter.REJECTED_CONNECTIONS));
        rows.put("Questions", () -> counters.get(Counter.QUERIES));
        rows.put("Queries", () -> counters.get(Counter.QUERIES));
        rows.put("Bytes_received", () -> counters.get(Counter.INGESTED_BYTES));
        rows.put("Bytes_sent", () -> counters.get(Counter.SENT_BYTES));
        rows.put("Relay_syncer_state", () -> syncer.status().state().label());
        ArchiveStatus archived = archive.get();
        if (archived != null) {
            rows.put("Relay_archive_state", archived.state()::label);
            rows.put("Relay_archive_lag_bytes", archived::lagBytes);
            rows.put("Relay_archive_lag_seconds", archived.lag()::toSeconds);
        }
        for (Counter counter : Counter.values()) {
            if (archived != null || !counter.isOfArchive()) {
                rows.put("Relay_" + counter.name().toLowerCase(Locale.ROOT), () -> counters.get(counter));
            }
        }
        scope.session().status().forEach((name, value) -> rows.put(name, () -> show.global() ? "" : value));
        return SessionResults.namesAndValues(
                rows.keySet(), name -> requireNonNull(rows.get(name)).get().toString(), show.filter(), scope);
    }

    /** Clients pick this line apart, so it keeps the fields that mean nothing on a relay. */
    String statistics() {
        long uptime = uptimeSeconds();
        long questions = counters.get(Counter.QUERIES);
        return String.format(
                Locale.ROOT,
                "Uptime: %d  Threads: %d  Questions: %d  Slow queries: 0  Opens: 0  Flush tables: 0  Open tables: 0"
                        + "  Queries per second avg: %.3f",
                uptime,
                sessions.list().size(),
                questions,
                (double) questions / Math.max(1, uptime));
    }

    private long uptimeSeconds() {
        return Math.max(0, Duration.between(started, clock.instant()).toSeconds());
    }

    private long count(Predicate<SessionStatus> test) {
        return sessions.list().stream().filter(test).count();
    }
}
