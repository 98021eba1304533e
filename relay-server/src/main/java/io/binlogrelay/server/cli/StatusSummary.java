package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.status.SyncerState;
import java.io.PrintWriter;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;

/** The parts of /status.json that fit on a screen. A relay always sends those that are not marked nullable. */
record StatusSummary(
        String time,
        boolean ready,
        Identity relay,
        @Nullable Config config,
        Syncer syncer,
        Store store,
        @Nullable StatusArchive archive,
        List<Consumer> consumers,
        @Nullable StatusGone gone,
        @Nullable List<OldPassword> oldPasswords,
        List<Event> events) {
    private static final int MAX_CONSUMERS = 20;
    private static final int MAX_EVENTS = 5;

    record Identity(@Nullable String name, String version, long serverId, String address, String started) {}

    record Config(@Nullable String reloadRefused, List<String> awaitingRestart, List<String> overridden) {}

    record Syncer(
            String state,
            String reason,
            String since,
            String source,
            @Nullable Long lagBytes,
            @Nullable Double lagSeconds,
            boolean semiSync,
            boolean mayHoldCommits,
            boolean sourceIsBehind,
            @Nullable Double silenceSeconds,
            boolean silent) {}

    record Store(long sizeBytes, @Nullable End end, String gtidExecuted, List<StoredFile> files, long undeletedBytes) {}

    record End(String file, long position) {}

    record StoredFile(String name, @Nullable String damage) {}

    record Consumer(
            long connectionId,
            String name,
            @Nullable String displayName,
            String user,
            long serverId,
            String state,
            String file,
            long position,
            @Nullable Long lagBytes,
            @Nullable Double lagSeconds,
            String note) {}

    record OldPassword(
            String user,
            String name,
            String program,
            @Nullable Long connectionId,
            String loggedIn,
            boolean accepted) {}

    record Event(
            String time,
            String level,
            String message,
            @Nullable String ended) {}

    boolean isHealthy() {
        return syncer.state().equals(SyncerState.STREAMING.label())
                && !syncer.silent()
                && !syncer.mayHoldCommits()
                && !syncer.sourceIsBehind()
                && store.undeletedBytes() == 0
                && (archive == null || archive.isHealthy())
                && store.files().stream().allMatch(file -> file.damage() == null);
    }

    void print(PrintWriter out) {
        Terminal.table(overview()).forEach(out::println);
        if (!consumers.isEmpty()) {
            out.println();
            Terminal.table(consumerRows()).forEach(out::println);
        }
        if (consumers.size() > MAX_CONSUMERS) {
            out.println("These are the slowest; --json lists the other " + (consumers.size() - MAX_CONSUMERS) + ".");
        }
        if (gone != null) {
            gone.print(out, MAX_CONSUMERS, this::since);
        }
        if (oldPasswords != null && !oldPasswords.isEmpty()) {
            printOldPasswords(oldPasswords, out);
        }
        List<List<String>> warnings = events.stream()
                .filter(event -> !event.level().equals("info") && event.ended() == null)
                .limit(MAX_EVENTS)
                .map(event -> List.of(since(event.time()) + " ago", event.level(), event.message()))
                .toList();
        if (!warnings.isEmpty()) {
            out.println();
            Terminal.table(warnings).forEach(out::println);
        }
    }

    private void printOldPasswords(List<OldPassword> clients, PrintWriter out) {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("CONNECTION ID", "USES AN OLD PASSWORD", "PROGRAM", "LOGGED IN", "NOTE"));
        clients.stream()
                .limit(MAX_CONSUMERS)
                .forEach(client -> rows.add(List.of(
                        client.connectionId() == null
                                ? "-"
                                : client.connectionId().toString(),
                        client.user() + "@" + client.name(),
                        client.program(),
                        since(client.loggedIn()) + " ago",
                        client.accepted() ? "" : "its next login will fail")));
        out.println();
        Terminal.table(rows).forEach(out::println);
        if (clients.size() > MAX_CONSUMERS) {
            out.println("--json lists the other " + (clients.size() - MAX_CONSUMERS) + ".");
        }
    }

    private List<List<String>> overview() {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of(
                "Relay",
                "%s%s, server id %d, version %s, up %s, %s"
                        .formatted(
                                relay.name() == null ? "" : relay.name() + ", ",
                                relay.address(),
                                relay.serverId(),
                                relay.version(),
                                since(relay.started()),
                                ready ? "ready" : "not ready")));
        rows.add(List.of(
                "Source",
                "%s, %s%s, lag %s"
                        .formatted(
                                syncer.source(),
                                syncerState(),
                                syncer.semiSync() ? ", semi-sync" : "",
                                lag(syncer.lagBytes(), syncer.lagSeconds()))));
        if (!syncer.reason().isEmpty() && !syncer.reason().equals("from " + syncer.source())) {
            rows.add(List.of("", syncer.reason()));
        }
        if (config != null) {
            rows.addAll(configRows(config));
        }
        End end = store.end();
        rows.add(List.of(
                "Store",
                end == null
                        ? "empty"
                        : "%s, %s, from %s to %s:%d"
                                .formatted(
                                        Terminal.count(store.files().size(), "file"),
                                        Units.formatSize(store.sizeBytes()),
                                        store.files().get(0).name(),
                                        end.file(),
                                        end.position())));
        if (!store.gtidExecuted().isEmpty()) {
            rows.add(List.of("GTIDs", store.gtidExecuted().replace("\n", "")));
        }
        store.files().stream()
                .filter(file -> file.damage() != null)
                .forEach(file -> rows.add(List.of("Damaged", file.name() + ": " + file.damage())));
        if (store.undeletedBytes() > 0) {
            rows.add(List.of(
                    "Undeleted", Units.formatSize(store.undeletedBytes()) + " of purged files; the log says why"));
        }
        if (archive != null) {
            rows.addAll(archiveRows(archive));
        }
        rows.add(List.of("Consumers", consumers.size() + (gone == null ? "" : gone.summary())));
        return rows;
    }

    /** A syncer that retries changes its state every few seconds, so the time in one says nothing of the outage. */
    private String syncerState() {
        Double silence = syncer.silenceSeconds();
        boolean flowing = syncer.state().equals(SyncerState.STREAMING.label()) && !syncer.silent();
        if (flowing
                || syncer.state().equals(SyncerState.STOPPED.label())
                || syncer.state().equals(SyncerState.HALTED.label())) {
            return syncer.state() + " for " + since(syncer.since());
        }
        // While the bucket fills an empty store, no source is asked for anything.
        if (silence == null && archive != null && archive.url().equals(syncer.source())) {
            return archive.state() + " for " + since(archive.since());
        }
        return syncer.state() + ", nothing received for "
                + (silence == null
                        ? since(relay.started())
                        : Units.formatDuration(Duration.ofSeconds(silence.longValue())));
    }

    private List<List<String>> configRows(Config status) {
        List<List<String>> rows = new ArrayList<>();
        if (!status.overridden().isEmpty()) {
            rows.add(List.of(
                    "Override",
                    "CHANGE REPLICATION SOURCE TO outranks the file's %s; RESET REPLICA ALL undoes that"
                            .formatted(String.join(", ", status.overridden()))));
        }
        if (status.reloadRefused() != null) {
            rows.add(List.of(
                    "Reload",
                    "refused " + since(status.reloadRefused()) + " ago; the refused settings are not in force"));
        }
        if (!status.awaitingRestart().isEmpty()) {
            rows.add(List.of("Restart", "needed for " + String.join(", ", status.awaitingRestart())));
        }
        return rows;
    }

    private List<List<String>> archiveRows(StatusArchive status) {
        List<List<String>> rows = new ArrayList<>();
        // For a relay that follows the archive, the source's rows have the lag and may have the reason.
        boolean isSource = status.url().equals(syncer.source());
        rows.add(List.of(
                "Archive",
                "%s, %s for %s%s"
                        .formatted(
                                status.url(),
                                status.state(),
                                since(status.since()),
                                isSource ? "" : ", lag " + lag(status.lagBytes(), status.lagSeconds()))));
        if (!status.reason().isEmpty() && !status.reason().equals(syncer.reason())) {
            rows.add(List.of("", status.reason()));
        }
        rows.addAll(status.contentRows());
        return rows;
    }

    private List<List<String>> consumerRows() {
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("CONNECTION ID", "CONSUMER", "SERVER ID", "STATE", "POSITION", "LAG", "NOTE"));
        consumers.stream()
                .limit(MAX_CONSUMERS)
                .forEach(consumer -> rows.add(List.of(
                        String.valueOf(consumer.connectionId()),
                        consumer.user() + "@" + Objects.requireNonNullElse(consumer.displayName(), consumer.name()),
                        String.valueOf(consumer.serverId()),
                        consumer.state(),
                        consumer.file().isEmpty() ? "" : consumer.file() + ":" + consumer.position(),
                        lag(consumer.lagBytes(), consumer.lagSeconds()),
                        consumer.note())));
        return rows;
    }

    /** By the relay's clock, which need not be this machine's. */
    private String since(String then) {
        long seconds =
                Duration.between(Instant.parse(then), Instant.parse(time)).toSeconds();
        return Units.formatDuration(Duration.ofSeconds(Math.max(0, seconds)));
    }

    private static String lag(@Nullable Long bytes, @Nullable Double seconds) {
        StringJoiner known = new StringJoiner(" / ").setEmptyValue("unknown");
        if (bytes != null) {
            known.add(Units.formatSize(bytes));
        }
        if (seconds != null) {
            known.add(Units.formatDuration(Duration.ofMillis(Math.round(seconds * 1000))));
        }
        return known.toString();
    }
}
