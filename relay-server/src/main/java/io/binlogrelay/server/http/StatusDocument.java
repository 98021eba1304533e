package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.status.ConfigStatus;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OldPasswordUse;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.BufferedWriter;
import java.io.IOException;
import java.io.OutputStream;
import java.io.OutputStreamWriter;
import java.io.Writer;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** /status.json. The page and the status command read it; docs/monitoring.md describes it. */
record StatusDocument(
        String time,
        boolean ready,
        Identity relay,
        Config config,
        Syncer syncer,
        @Nullable Origin origin,
        Store store,
        @Nullable ArchiveReport archive,
        int connections,
        List<ConsumerRow> consumers,
        GoneDocument gone,
        List<OldPasswordRow> oldPasswords,
        List<CertificateRow> certificates,
        Map<String, Long> counters,
        List<Event> events,
        List<StatusHistory.Sample> history,
        TablesReport busiestTables) {

    static final Gson GSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .serializeNulls()
            .create();

    record Identity(String name, String version, long serverId, String uuid, String address, String started) {}

    record Syncer(
            String state,
            String reason,
            String since,
            String source,
            @Nullable Long lagBytes,
            @Nullable Double lagSeconds,
            boolean semiSync,
            List<String> relayChain,
            boolean mayHoldCommits,
            boolean sourceIsBehind,
            @Nullable Double silenceSeconds,
            boolean silent) {}

    record Config(@Nullable String reloadRefused, List<String> awaitingRestart, List<String> overridden) {}

    record Origin(String uuid, long serverId, String version, int generation) {}

    record Store(
            long sizeBytes,
            @Nullable String oldestTime,
            @Nullable End end,
            String gtidExecuted,
            String gtidPurged,
            List<StoredFile> files,
            long undeletedBytes) {}

    record End(String file, long position, @Nullable String time) {}

    record StoredFile(
            String name,
            int generation,
            long sizeBytes,
            @Nullable String closed,
            @Nullable String damage) {}

    record ConsumerRow(
            long connectionId,
            String name,
            String displayName,
            String user,
            String address,
            String program,
            boolean tls,
            long serverId,
            @Nullable String uuid,
            boolean byGtid,
            String since,
            String state,
            String file,
            long position,
            long sentBytes,
            @Nullable Long lagBytes,
            @Nullable Double lagSeconds,
            double stalledSeconds,
            String note) {}

    record OldPasswordRow(
            String user,
            String name,
            String host,
            String program,
            @Nullable Long connectionId,
            String loggedIn,
            boolean accepted) {}

    record CertificateRow(String key, String expires) {}

    record Event(
            String time,
            String level,
            String message,
            @Nullable String ended) {}

    static StatusDocument of(
            RelayInfo relay,
            RelayStatus status,
            ArchiveReporter archive,
            List<StatusHistory.Sample> history,
            TablesReport tables) {
        List<SessionStatus> sessions = status.sessions();
        List<ConsumerStatus> consumers = ConsumerStatus.slowestFirst(sessions);
        DisplayNames names = new DisplayNames(consumers, status.gone());
        StoreView view = status.store();

        Map<String, Long> counters = new LinkedHashMap<>();
        for (Counter counter : status.shownCounters()) {
            counters.put(label(counter), status.count(counter));
        }
        return new StatusDocument(
                format(status.time()),
                status.readiness() == Readiness.READY,
                new Identity(
                        status.name(),
                        relay.version(),
                        relay.serverId(),
                        relay.uuid().toString(),
                        relay.address().toString(),
                        format(relay.started())),
                config(status.config()),
                syncer(status.syncer()),
                origin(view.current()),
                store(view, status.oldestTime(), status.undeletedBytes()),
                archive.report(status),
                sessions.size(),
                consumers.stream().map(consumer -> row(consumer, names)).toList(),
                GoneDocument.of(status.gone(), names),
                oldPasswords(status.oldPasswords(), consumers),
                status.certificates().stream()
                        .map(each -> new CertificateRow(each.key(), format(each.time())))
                        .toList(),
                counters,
                status.events().stream()
                        .map(entry -> new Event(
                                format(entry.time()),
                                label(entry.level()),
                                entry.message(),
                                entry.ended() == null ? null : format(entry.ended())))
                        .toList(),
                history,
                tables);
    }

    void write(OutputStream out) throws IOException {
        Writer text = new BufferedWriter(new OutputStreamWriter(out, UTF_8));
        GSON.toJson(this, text);
        text.write('\n');
        text.flush();
    }

    static String format(Instant time) {
        return time.truncatedTo(ChronoUnit.MILLIS).toString();
    }

    static String label(Enum<?> value) {
        return value.name().toLowerCase(Locale.ROOT);
    }

    private static Config config(ConfigStatus status) {
        Instant refused = status.refused();
        return new Config(refused == null ? null : format(refused), status.awaitingRestart(), status.overridden());
    }

    private static Syncer syncer(SyncerStatus status) {
        ReportedLag lag = ReportedLag.of(status);
        return new Syncer(
                status.state().label(),
                status.reason(),
                format(status.since()),
                status.source().toString(),
                lag.bytes(),
                lag.seconds(),
                status.semiSync(),
                status.relayChain().stream().map(UUID::toString).toList(),
                status.mayHoldCommits(),
                status.sourceIsBehind(),
                ReportedLag.inSeconds(status.silence()),
                status.silent());
    }

    private static @Nullable Origin origin(@Nullable Generation generation) {
        if (generation == null) {
            return null;
        }
        Manifest manifest = generation.manifest();
        return new Origin(manifest.uuid().toString(), manifest.serverId(), manifest.version(), generation.number());
    }

    private static Store store(StoreView view, @Nullable Instant oldestTime, long undeletedBytes) {
        List<StoredFile> files = view.localSegments().stream()
                .map(segment -> file(view, segment))
                .toList();
        Position end = view.end();
        Instant endTime = view.endTime();
        return new Store(
                files.stream().mapToLong(StoredFile::sizeBytes).sum(),
                oldestTime == null ? null : format(oldestTime),
                end == null ? null : new End(end.file(), end.offset(), endTime == null ? null : format(endTime)),
                view.executed().toString(),
                view.purged().toString(),
                files,
                undeletedBytes);
    }

    private static StoredFile file(StoreView view, Segment segment) {
        Instant closed = view.closedAt(segment);
        Segment.Damage damage = segment.damage();
        return new StoredFile(
                segment.servedName(),
                segment.generation().number(),
                view.size(segment),
                closed == null ? null : format(closed),
                damage == null ? null : describe(damage));
    }

    private static String describe(Segment.Damage damage) {
        return "%s at offset %d; %s"
                .formatted(
                        damage.fault().detail(),
                        damage.fault().offset(),
                        damage.lost() ? "the source cannot supply it again" : "to be fetched again");
    }

    private static List<OldPasswordRow> oldPasswords(List<OldPasswordUse> uses, List<ConsumerStatus> consumers) {
        Map<Long, String> names = new HashMap<>();
        consumers.forEach(consumer -> names.put(consumer.session().connectionId(), consumer.name()));
        return uses.stream()
                .map(use -> new OldPasswordRow(
                        use.user(),
                        names.getOrDefault(use.connectionId(), use.host()),
                        use.host(),
                        use.program(),
                        use.connectionId(),
                        format(use.loggedIn()),
                        use.accepted()))
                .toList();
    }

    private static ConsumerRow row(ConsumerStatus consumer, DisplayNames names) {
        SessionStatus session = consumer.session();
        DumpStatus dump = consumer.dump();
        ReportedLag lag = consumer.lag();
        return new ConsumerRow(
                session.connectionId(),
                consumer.name(),
                names.of(consumer),
                consumer.user(),
                new Endpoint(
                                session.address().getHostString(),
                                session.address().getPort())
                        .toString(),
                session.program(),
                session.tls(),
                dump.serverId(),
                dump.uuid(),
                dump.byGtid(),
                format(session.since()),
                label(dump.state()),
                dump.file(),
                dump.position(),
                dump.sentBytes(),
                lag.bytes(),
                lag.seconds(),
                dump.stalled().toMillis() / 1e3,
                dump.note());
    }
}
