package io.binlogrelay.server.config;

import java.util.List;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;

/** The keys whose change needs a restart: all that {@link RelayConfig#reloadedFrom} does not take over. */
public final class RestartKeys {
    private record Key(String name, Function<RelayConfig, Object> value) {}

    private static final List<Key> KEYS = List.of(
            new Key("server_id", RelayConfig::serverId),
            new Key("data_dir", RelayConfig::dataDir),
            new Key("mid_transaction", RelayConfig::midTransaction),
            new Key("park_timeout", RelayConfig::parkTimeout),
            new Key("cache_size", RelayConfig::cacheBytes),
            new Key("sync_before_serving", RelayConfig::syncBeforeServing),
            new Key("listen.address", c -> c.listen().address()),
            new Key("listen.max_connections", c -> c.listen().maxConnections()),
            new Key("listen.max_concurrent_logins", c -> c.listen().maxConcurrentLogins()),
            new Key("listen.login_timeout", c -> c.listen().loginTimeout()),
            new Key("listen.write_timeout", c -> c.listen().writeTimeout()),
            new Key("http.address", c -> c.http().address()),
            new Key("[source]", c -> c.source().isConfigured()),
            new Key("pass_through.max_connections", c -> c.passThrough().maxConnections()),
            new Key("pass_through.max_queued", c -> c.passThrough().maxQueued()),
            new Key("pass_through.queue_timeout", c -> c.passThrough().queueTimeout()),
            new Key("audit.format", RelayConfig::auditFormat),
            new Key("[archive]", c -> c.archive() != null));

    private static final List<Key> SOURCE_KEYS = List.of(
            new Key("source.start_at", c -> c.source().startAt()),
            new Key("source.connect_timeout", c -> c.source().connectTimeout()),
            new Key("source.heartbeat_period", c -> c.source().heartbeatPeriod()),
            new Key("source.read_timeout", c -> c.source().readTimeout()),
            new Key("source.max_backoff", c -> c.source().maxBackoff()),
            new Key("source.probe_interval", c -> Optional.ofNullable(c.source().probeInterval())));

    private static final List<Key> ARCHIVE_KEYS = List.of(
            ofArchive("url", ArchiveConfig::url),
            ofArchive("region", ArchiveConfig::region),
            ofArchive("endpoint", a -> Optional.ofNullable(a.endpoint())),
            ofArchive("mode", ArchiveConfig::mode),
            ofArchive("cache_size", ArchiveConfig::cacheBytes),
            ofArchive("timeout", ArchiveConfig::timeout),
            ofArchive("history", a -> Optional.ofNullable(a.history())));

    private RestartKeys() {}

    /** The names of those whose values differ. */
    public static List<String> changed(RelayConfig running, RelayConfig edited) {
        boolean bothArchive = running.archive() != null && edited.archive() != null;
        boolean bothSource = running.source().isConfigured() && edited.source().isConfigured();
        return Stream.of(KEYS, bothSource ? SOURCE_KEYS : List.<Key>of(), bothArchive ? ARCHIVE_KEYS : List.<Key>of())
                .flatMap(List::stream)
                .filter(key -> !key.value().apply(running).equals(key.value().apply(edited)))
                .map(Key::name)
                .toList();
    }

    private static Key ofArchive(String name, Function<ArchiveConfig, Object> value) {
        return new Key("archive." + name, c -> Optional.ofNullable(c.archive()).map(value));
    }
}
