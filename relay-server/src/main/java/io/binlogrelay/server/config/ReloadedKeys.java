package io.binlogrelay.server.config;

import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** Names what a reload changes: all that {@link RelayConfig#reloadedFrom} takes over. It shows no value. */
public final class ReloadedKeys {
    private record Key(String name, Function<RelayConfig, @Nullable Object> value) {}

    private static final List<Key> KEYS = List.of(
            new Key("name", RelayConfig::name),
            new Key("listen.tls_cert", c -> c.listen().tlsCertificate()),
            new Key("listen.tls_key", c -> c.listen().tlsKey()),
            new Key("listen.tls_ca", c -> c.listen().tlsCa()),
            new Key("http.tls_cert", c -> c.http().tlsCertificate()),
            new Key("http.tls_key", c -> c.http().tlsKey()),
            new Key("http.user", c -> Optional.ofNullable(c.http().login()).map(HttpConfig.Login::user)),
            new Key("http.password", c -> Optional.ofNullable(c.http().login()).map(HttpConfig.Login::password)),
            new Key("source.addresses", c -> c.source().addresses()),
            new Key("source.user", c -> c.source().login().user()),
            new Key("source.password", c -> c.source().login().password()),
            new Key("source.ssl_mode", c -> c.source().tls().mode()),
            new Key("source.ssl_ca", c -> c.source().tls().ca()),
            new Key("source.ssl_cert", c -> c.source().tls().certificate()),
            new Key("source.ssl_key", c -> c.source().tls().key()),
            new Key("source.compression", c -> c.source().compression()),
            new Key("source.semi_sync", c -> c.source().semiSync()),
            new Key("source.poll_interval", c -> c.source().pollInterval()),
            new Key("retention.max_age", c -> c.retention().maxAge()),
            new Key("retention.max_size", c -> c.retention().maxBytes()),
            new Key("retention.min_free_disk", c -> c.retention().minFreeBytes()),
            new Key("retention.consumer_grace", c -> c.retention().consumerGrace()),
            new Key(
                    "archive.access_key",
                    c -> archive(c).map(ArchiveConfig::accessKey).map(Credentials::user)),
            new Key(
                    "archive.secret_key",
                    c -> archive(c).map(ArchiveConfig::accessKey).map(Credentials::password)),
            new Key("archive.interval", c -> archive(c).map(ArchiveConfig::interval)),
            new Key("archive.compression", c -> archive(c).map(ArchiveConfig::compression)),
            new Key("archive.key_file", c -> archive(c).map(ArchiveConfig::keyFile)),
            new Key("archive.max_age", c -> archive(c).map(ArchiveConfig::maxAge)));

    private ReloadedKeys() {}

    /** The keys whose values differ, and then the accounts that do. */
    public static List<String> changed(RelayConfig running, RelayConfig reloaded) {
        List<String> changed = KEYS.stream()
                .filter(key ->
                        !Objects.equals(key.value().apply(running), key.value().apply(reloaded)))
                .map(Key::name)
                .collect(Collectors.toCollection(ArrayList::new));
        Map<String, Account> old = new LinkedHashMap<>();
        running.accounts().forEach(account -> old.put(account.login().user(), account));
        for (Account account : reloaded.accounts()) {
            Account before = old.remove(account.login().user());
            if (!account.equals(before)) {
                changed.add("account " + account.login().user() + (before == null ? " (added)" : ""));
            }
        }
        old.keySet().forEach(user -> changed.add("account " + user + " (removed)"));
        return changed;
    }

    private static Optional<ArchiveConfig> archive(RelayConfig config) {
        return Optional.ofNullable(config.archive());
    }
}
