package io.binlogrelay.server.http;

import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.ConfigStatus;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.StoreView;
import io.prometheus.metrics.expositionformats.PrometheusTextFormatWriter;
import io.prometheus.metrics.instrumentation.jvm.JvmGarbageCollectorMetrics;
import io.prometheus.metrics.instrumentation.jvm.JvmMemoryMetrics;
import io.prometheus.metrics.instrumentation.jvm.ProcessMetrics;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.CounterSnapshot;
import io.prometheus.metrics.model.snapshots.CounterSnapshot.CounterDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.Labels;
import io.prometheus.metrics.model.snapshots.MetricSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;
import java.io.IOException;
import java.io.OutputStream;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** One scrape of /metrics. Values are read when asked for; one that is unknown has no series. */
final class Metrics {
    static final String CONTENT_TYPE = PrometheusTextFormatWriter.CONTENT_TYPE;
    static final int MAX_LABELLED_CONSUMERS = 200;
    static final int MAX_LABEL_CHARS = 64;

    private static final String PREFIX = "binlog_relay_";
    private static final PrometheusRegistry JVM = new PrometheusRegistry();

    static {
        ProcessMetrics.builder().register(JVM);
        JvmMemoryMetrics.builder().register(JVM);
        JvmGarbageCollectorMetrics.builder().register(JVM);
    }

    private final List<MetricSnapshot> metrics = new ArrayList<>();

    private Metrics() {}

    static void write(RelayInfo relay, RelayStatus status, ArchiveReporter reporter, OutputStream out)
            throws IOException {
        Metrics scrape = new Metrics();
        scrape.addRelay(relay, status);
        scrape.addConfig(status.config());
        scrape.addSyncer(status.syncer(), status.time());
        scrape.addStore(status.store(), status.oldestTime(), status.undeletedBytes());
        ArchiveStatus archive = status.archive();
        if (archive != null) {
            scrape.addArchive(archive, reporter.report(archive, status.store()), status.time());
        }
        scrape.addSessions(status.sessions());
        scrape.addGone(status.gone());
        scrape.gauge(
                "old_password_clients",
                "Clients that logged in with a password other than the current one",
                status.oldPasswords().size());
        scrape.addCounters(status);
        JVM.scrape().forEach(scrape.metrics::add);
        PrometheusTextFormatWriter.create().write(out, new MetricSnapshots(scrape.metrics));
    }

    private void addRelay(RelayInfo relay, RelayStatus status) {
        Labels identity = Labels.of(
                "name", status.name(), "version", relay.version(), "server_id", Long.toString(relay.serverId()));
        gauges("build", "Always 1; the labels say which relay this is", Map.of(identity, 1));
        gauge("ready", "1 if /readyz answers 200", status.readiness() == Readiness.READY ? 1 : 0);
        gauges(
                "certificate_expiry_timestamp_seconds",
                "When the certificate file under that config key expires",
                status.certificates().stream()
                        .collect(Collectors.toMap(each -> Labels.of("key", each.key()), each -> seconds(each.time()))));
    }

    private void addConfig(ConfigStatus config) {
        gauge("config_reload_refused", "1 if the last reload was refused", config.refused() == null ? 0 : 1);
        gauge(
                "config_keys_awaiting_restart",
                "Keys that the last reload found changed, and that only a restart applies",
                config.awaitingRestart().size());
        gauge(
                "config_keys_overridden",
                "Keys that CHANGE REPLICATION SOURCE TO outranks",
                config.overridden().size());
    }

    private void addSyncer(SyncerStatus syncer, Instant now) {
        ReportedLag lag = ReportedLag.of(syncer);
        countByState(
                "syncer_state",
                "1 for the state that the syncer is in",
                SyncerState.values(),
                Stream.of(syncer.state()));
        gauge("syncer_state_seconds", "Time in the current state", Math.max(0, seconds(now) - seconds(syncer.since())));
        gauge("syncer_lag_bytes", "Bytes behind the end that the source last reported", lag.bytes());
        gauge("syncer_lag_seconds", "Time behind the source", lag.seconds());
        gauge(
                "syncer_silence_seconds",
                "Time since the source last sent an event or a heartbeat",
                ReportedLag.inSeconds(syncer.silence()));
        gauge("syncer_semi_sync", "1 while the source is sent acknowledgements", syncer.semiSync() ? 1 : 0);
        gauge(
                "syncer_may_hold_commits",
                "1 while the source's commits may be held up by the relay",
                syncer.mayHoldCommits() ? 1 : 0);
        gauge(
                "syncer_source_is_behind",
                "1 while another candidate has gone on without the source",
                syncer.sourceIsBehind() ? 1 : 0);
    }

    private void addStore(StoreView store, @Nullable Instant oldestTime, long undeletedBytes) {
        Generation generation = store.current();
        Instant endTime = store.endTime();
        gauge("store_size_bytes", "Size of the stored binlog files", store.localBytes());
        gauge("store_files", "Stored binlog files", store.localSegments().size());
        gauge(
                "store_damaged_files",
                "Stored files with wrong or missing bytes",
                store.localSegments().stream()
                        .filter(file -> file.damage() != null)
                        .count());
        gauge("store_undeleted_bytes", "Size of the purged files whose disk space is not free yet", undeletedBytes);
        gauge("store_generation", "Rises with each change of source", generation == null ? null : generation.number());
        gauge(
                "store_oldest_timestamp_seconds",
                "When the source began the oldest file that the relay can serve",
                oldestTime == null ? null : seconds(oldestTime));
        gauge(
                "store_end_timestamp_seconds",
                "Commit time of the newest stored transaction",
                endTime == null ? null : seconds(endTime));
    }

    private void addArchive(ArchiveStatus status, ArchiveReport archive, Instant now) {
        String oldest = archive.oldest() == null ? null : archive.oldest().time();
        countByState(
                "archive_state",
                "1 for the state that the archive is in",
                ArchiveStatus.State.values(),
                Stream.of(status.state()));
        gauge(
                "archive_state_seconds",
                "Time in the current state",
                Math.max(0, seconds(now) - seconds(status.since())));
        gauge("archive_lag_bytes", "Stored bytes that are not known to be in the archive", archive.lagBytes());
        gauge("archive_lag_seconds", "How long the oldest of those bytes has been stored", archive.lagSeconds());
        gauge("archive_size_bytes", "Size of the binlog files that are only in the archive", archive.sizeBytes());
        gauge("archive_files", "Binlog files that are only in the archive", archive.fileCount());
        gauge(
                "archive_missing_files",
                "Files that are neither on the disk nor in the archive",
                archive.gaps().fileCount());
        gauge(
                "archive_damaged_files",
                "Files that have left the disk and have no sound copy in the archive",
                archive.damaged().fileCount());
        gauge("archive_cache_bytes", "Disk taken by what was fetched from the archive", archive.cacheBytes());
        gauge(
                "archive_oldest_timestamp_seconds",
                "When the source began the oldest archived file",
                oldest == null ? null : seconds(Instant.parse(oldest)));
    }

    private void addSessions(List<SessionStatus> sessions) {
        List<ConsumerStatus> consumers = ConsumerStatus.slowestFirst(sessions);
        ReportedLag worst = ConsumerStatus.worstLag(consumers);
        countByState(
                "sessions",
                "Open client connections",
                SessionStatus.Activity.values(),
                sessions.stream().map(SessionStatus::activity));
        countByState(
                "consumers",
                "Running dumps",
                DumpStatus.State.values(),
                consumers.stream().map(consumer -> consumer.dump().state()));
        gauge("consumers_max_lag_bytes", "The largest lag of any consumer", worst.bytes());
        gauge("consumers_max_lag_seconds", "The largest lag of any consumer", worst.seconds());
        addSlowest(consumers);
    }

    private void addSlowest(List<ConsumerStatus> slowestFirst) {
        Map<Labels, List<ReportedLag>> alike = new HashMap<>();
        for (ConsumerStatus consumer : slowestFirst.subList(0, Math.min(slowestFirst.size(), MAX_LABELLED_CONSUMERS))) {
            Labels labels =
                    labels(consumer.name(), consumer.user(), consumer.dump().serverId());
            // Clients without a server id may look the same, and Prometheus takes each series once.
            alike.computeIfAbsent(labels, first -> new ArrayList<>()).add(consumer.lag());
        }
        gauges(
                "consumer_lag_bytes",
                "Stored bytes not yet sent, for the slowest consumers",
                alike,
                lags -> ReportedLag.worst(lags).bytes());
        gauges(
                "consumer_lag_seconds",
                "How long the next event to send has waited, for the slowest consumers",
                alike,
                lags -> ReportedLag.worst(lags).seconds());
    }

    private void addGone(GoneConsumers gone) {
        gauge(
                "gone_consumers",
                "Consumers that followed the binlog and have left, within consumer_grace",
                gone.count());
        gauge(
                "gone_consumers_held_bytes",
                "Size of the files that max_age spares for all that have left",
                gone.heldBytes());
        Map<Labels, GoneConsumers.Gone> series = new HashMap<>();
        gone.listed().stream()
                .limit(MAX_LABELLED_CONSUMERS)
                .forEach(each -> series.putIfAbsent(
                        labels(each.client().name().host(), each.client().user(), each.serverId()), each));
        gauges("gone_consumer_since_timestamp_seconds", "When it left", series, each -> seconds(each.since()));
        gauges(
                "gone_consumer_until_timestamp_seconds",
                "When its files stop being spared",
                series,
                each -> seconds(each.until()));
        gauges(
                "gone_consumer_lag_bytes",
                "Stored bytes after the place where it stood",
                series,
                GoneConsumers.Gone::lagBytes);
        gauges(
                "gone_consumer_held_bytes",
                "Size of the files spared for it; 0 if its file is purged or in a gap",
                series,
                each -> each.hold() == null ? 0 : each.hold().sizeBytes());
    }

    private static Labels labels(String consumer, String user, @Nullable Long serverId) {
        return Labels.of(
                "consumer",
                labelValue(consumer),
                "user",
                labelValue(user),
                "server_id",
                Objects.toString(serverId, ""));
    }

    private void addCounters(RelayStatus status) {
        for (Counter counter : status.shownCounters()) {
            String name = StatusDocument.label(counter);
            double value = (double) status.count(counter);
            metrics.add(CounterSnapshot.builder()
                    .name(PREFIX + name.replace("_nanos", "_seconds"))
                    .help(counter.help())
                    .dataPoint(CounterDataPointSnapshot.builder()
                            .value(name.endsWith("_nanos") ? value / 1e9 : value)
                            .build())
                    .build());
        }
    }

    /** Writes a series for every state, even at 0, so that alert rules need not handle a missing one. */
    private <E extends Enum<E>> void countByState(String name, String help, E[] states, Stream<E> members) {
        Map<E, Long> counts = members.collect(Collectors.groupingBy(state -> state, Collectors.counting()));
        Map<Labels, Long> series = new HashMap<>();
        for (E state : states) {
            series.put(Labels.of("state", StatusDocument.label(state)), counts.getOrDefault(state, 0L));
        }
        gauges(name, help, series);
    }

    private void gauge(String name, String help, @Nullable Number value) {
        if (value != null) {
            gauges(name, help, Map.of(Labels.EMPTY, value));
        }
    }

    private void gauges(String name, String help, Map<Labels, ? extends Number> series) {
        gauges(name, help, series, value -> value);
    }

    private <T> void gauges(String name, String help, Map<Labels, T> series, Function<T, @Nullable Number> measure) {
        GaugeSnapshot.Builder gauge =
                GaugeSnapshot.builder().name(PREFIX + name).help(help);
        series.forEach((labels, subject) -> {
            Number value = measure.apply(subject);
            if (value != null) {
                gauge.dataPoint(GaugeDataPointSnapshot.builder()
                        .labels(labels)
                        .value(value.doubleValue())
                        .build());
            }
        });
        metrics.add(gauge.build());
    }

    /**
     * Cuts the text and masks control characters. Prometheus escapes only quotes and line feeds, and labels end up in
     * terminals and in alert messages.
     */
    private static String labelValue(String text) {
        StringBuilder value = new StringBuilder();
        text.codePoints()
                .limit(MAX_LABEL_CHARS)
                .map(c -> Character.isISOControl(c) || Character.getType(c) == Character.FORMAT ? '?' : c)
                .forEach(value::appendCodePoint);
        return value.toString();
    }

    private static double seconds(Instant time) {
        return time.toEpochMilli() / 1e3;
    }
}
