package io.binlogrelay.server.config;

import io.binlogrelay.server.config.RelayConfig.Listen;
import io.binlogrelay.server.config.RelayConfig.MidTransaction;
import io.binlogrelay.server.config.RelayConfig.PassThrough;
import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.config.SourceConfig.Compression;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.ServedName;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Every key with its default and limits, and the rules between keys. Where a required value is missing or bad, a
 * placeholder fills its place; the mistake has been noted by then, so the result is thrown away.
 */
final class ConfigSchema {
    static final long MAX_SERVER_ID = 0xffff_ffffL;

    private static final int MAX_COUNT = 1_000_000;
    private static final int MYSQL_PORT = 3306;
    private static final int LISTEN_PORT = 3307;
    private static final int HTTP_PORT = 9307;
    private static final String LOOPBACK = "127.0.0.1";
    static final Endpoint DEFAULT_HTTP = new Endpoint(LOOPBACK, HTTP_PORT);
    private static final long MIN_CACHE_BYTES = 1L << 20;
    private static final long DEFAULT_CACHE_BYTES = 256L << 20;
    /** Keeps every timeout within an int of milliseconds, which is what sockets take. */
    private static final Duration MAX_TIMEOUT = Duration.ofDays(24);

    private static final Duration DEFAULT_POLL = Duration.ofMillis(200);
    private static final Duration MIN_POLL = Duration.ofMillis(10);

    private static final Pattern BARE_M = Pattern.compile("[^a-zA-Z]*m");

    private static final SourceConfig NO_SOURCE = new SourceConfig(
            List.of(),
            new Credentials("", new Secret("")),
            new SourceConfig.Tls(SslMode.PREFERRED, null, null, null),
            Compression.NONE,
            false,
            SourceConfig.OLDEST,
            Duration.ofSeconds(10),
            Duration.ofSeconds(1),
            Duration.ofSeconds(30),
            Duration.ofSeconds(10),
            DEFAULT_POLL,
            null);

    private final Passwords passwords = new Passwords();

    private final long heapBytes;

    ConfigSchema(long heapBytes) {
        this.heapBytes = heapBytes;
    }

    RelayConfig read(Section root) {
        long serverId = serverId(root);
        root.require("data_dir", "name the folder for the binlog files");
        Section listen = root.section("listen");
        boolean followsArchive = root.hasSection("archive") && !root.hasSection("source");

        RelayConfig config = new RelayConfig(
                root.text("name", ConfigSchema::name).orElse(RelayConfig.defaultName(serverId)),
                serverId,
                root.path("data_dir").orElse(Path.of("")),
                root.choice("mid_transaction", MidTransaction.AUTO),
                timeout(root, "park_timeout", "10m"),
                root.quantity("cache_size", this::cacheBytes).orElse(Math.min(DEFAULT_CACHE_BYTES, heapBytes / 4)),
                root.flag("sync_before_serving"),
                listen(listen),
                http(root.section("http")),
                followsArchive ? NO_SOURCE : source(root.section("source")),
                new AccountSchema(passwords).read(root.sections("accounts"), listen.has("tls_ca"), !followsArchive),
                retention(root.section("retention")),
                passThrough(root.section("pass_through")),
                root.section("audit").choice("format", AuditFormat.TEXT),
                root.hasSection("archive") ? new ArchiveSchema(passwords).read(root.section("archive")) : null);
        Endpoint http = config.http().address();
        if (http.port() != 0 && http.equals(config.listen().address())) {
            root.refuse("http", "http.address and listen.address are the same; give each its own port");
        }
        root.refuseUnknownKeys();
        return config;
    }

    Passwords passwords() {
        return passwords;
    }

    static long serverId(Section root) {
        return root.require("server_id", "pick a number that no MySQL server or other relay uses")
                .number("server_id", 1, MAX_SERVER_ID)
                .orElse(0L);
    }

    /** The name goes into a label, a URL and a dashboard's regular expression, so it has few kinds of character. */
    private static String name(String text) {
        if (!text.matches("[\\p{L}\\p{N}_.:@-]{1,64}")) {
            throw new IllegalArgumentException(
                    "must be 1 to 64 letters, digits or any of _ . : @ -, such as \"shard7\"");
        }
        return text;
    }

    static Optional<Endpoint> givenHttpAddress(Section http) {
        return localAddress(http, HTTP_PORT);
    }

    private HttpConfig http(Section http) {
        requireTogether(http, "tls_cert", "tls_key");
        return new HttpConfig(
                givenHttpAddress(http).orElse(DEFAULT_HTTP),
                readableFile(http, "tls_cert"),
                readableFile(http, "tls_key"),
                httpLogin(http));
    }

    private HttpConfig.@Nullable Login httpLogin(Section http) {
        if (!http.has("user") && passwords.optionalToCheck(http, "password").isEmpty()) {
            return null;
        }
        String user = AccountSchema.user(http);
        if (user.contains(":")) {
            http.refuse("user", "must hold no colon, which ends the name in a Basic login");
        }
        Passwords.Checked password = passwords.requiredToCheck(http, "password");
        if (password.hash().isOfEmptyPassword()) {
            http.refuse(
                    password.plain() == null ? "password_hash" : "password",
                    "must not be empty; for a port with no login, leave out the user and the password");
        }
        return new HttpConfig.Login(user, password.hash());
    }

    private long cacheBytes(String text) {
        long bytes = Units.parseSize(text);
        if (bytes < MIN_CACHE_BYTES || bytes > heapBytes / 2) {
            throw new IllegalArgumentException("must be from 1 MiB to half of the Java heap, which is "
                    + Units.formatSize(heapBytes) + "; -Xmx sets the heap");
        }
        return bytes;
    }

    private static Listen listen(Section listen) {
        requireTogether(listen, "tls_cert", "tls_key");
        return new Listen(
                localAddress(listen, LISTEN_PORT).orElse(new Endpoint(LOOPBACK, LISTEN_PORT)),
                count(listen, "max_connections", 1, 20_000),
                count(listen, "max_concurrent_logins", 1, 1024),
                timeout(listen, "login_timeout", "10s"),
                timeout(listen, "write_timeout", "60s"),
                readableFile(listen, "tls_cert"),
                readableFile(listen, "tls_key"),
                readableFile(listen, "tls_ca"));
    }

    private SourceConfig source(Section source) {
        List<Endpoint> addresses = source.require("addresses", "write addresses = [\"host:3306\"] under [source]")
                .list("addresses", text -> Addresses.endpoint(text, MYSQL_PORT, 1));
        if (Set.copyOf(addresses).size() < addresses.size()) {
            source.refuse("addresses", "lists an address twice");
        }
        SourceConfig config = new SourceConfig(
                addresses,
                login(source),
                sourceTls(source),
                source.choice("compression", Compression.NONE),
                source.flag("semi_sync"),
                source.text("start_at", ConfigSchema::startAt).orElse(SourceConfig.OLDEST),
                timeout(source, "connect_timeout", "10s"),
                timeout(source, "heartbeat_period", "1s"),
                timeout(source, "read_timeout", "30s"),
                timeout(source, "max_backoff", "10s"),
                source.quantity("poll_interval", text -> duration(text, MIN_POLL))
                        .orElse(DEFAULT_POLL),
                source.quantity("probe_interval", text -> duration(text, Duration.ofMillis(1)))
                        .orElse(null));
        if (config.readTimeout().compareTo(config.heartbeatPeriod()) <= 0) {
            source.refuse(
                    source.has("read_timeout") ? "read_timeout" : "heartbeat_period",
                    "read_timeout (%s) must be longer than heartbeat_period (%s), or an idle source looks dead"
                            .formatted(
                                    Units.formatDuration(config.readTimeout()),
                                    Units.formatDuration(config.heartbeatPeriod())));
        }
        return config;
    }

    private static SourceConfig.Tls sourceTls(Section source) {
        Path ca = readableFile(source, "ssl_ca");
        // As in MySQL: whoever names a CA expects it to be checked.
        SslMode mode = source.choice("ssl_mode", ca == null ? SslMode.PREFERRED : SslMode.VERIFY_CA);
        if (mode == SslMode.VERIFY_CA) {
            source.require("ssl_ca", "ssl_mode = \"verify_ca\" needs the certificate of the source's CA");
        }
        requireTogether(source, "ssl_cert", "ssl_key");
        return new SourceConfig.Tls(mode, ca, readableFile(source, "ssl_cert"), readableFile(source, "ssl_key"));
    }

    private static String startAt(String text) {
        String word = text.strip().toLowerCase(Locale.ROOT);
        if (word.equals(SourceConfig.OLDEST) || word.equals(SourceConfig.NEWEST)) {
            return word;
        }
        if (FileName.parse(ServedName.parse(text.strip()).file()) == null) {
            throw new IllegalArgumentException(
                    "must be \"oldest\", \"newest\" or a file name such as \"binlog.000042\"");
        }
        return text.strip();
    }

    private Credentials login(Section section) {
        return new Credentials(AccountSchema.user(section), passwords.required(section, "password"));
    }

    private static Retention retention(Section retention) {
        return new Retention(
                retention
                        .quantity("max_size", text -> limit(Units.parseSize(text), 0L))
                        .orElse(null),
                maxAge(retention),
                retention
                        .quantity("min_free_disk", text -> limit(Units.parseSize(text), 0L))
                        .orElse(null),
                retention.quantity("consumer_grace", ConfigSchema::age).orElse(Duration.ofHours(24)));
    }

    static @Nullable Duration maxAge(Section section) {
        return section.quantity("max_age", text -> limit(age(text), Duration.ZERO))
                .orElse(null);
    }

    /** Refuses the unit "m": someone who meant six months by "6m" would lose all but the last six minutes. */
    private static Duration age(String text) {
        Duration age = Units.parseDuration(text);
        if (BARE_M.matcher(text.strip()).matches()) {
            throw new IllegalArgumentException("m could mean minutes or months here; write min, or count in days");
        }
        return age;
    }

    /** Refuses a limit of zero. In MySQL it means "keep everything", and taken literally it means "keep nothing". */
    private static <T> T limit(T value, T zero) {
        if (value.equals(zero)) {
            throw new IllegalArgumentException("must be more than zero; leave the key out to turn this limit off");
        }
        return value;
    }

    private static PassThrough passThrough(Section passThrough) {
        return new PassThrough(
                count(passThrough, "max_connections", 1, 32),
                count(passThrough, "max_queued", 0, 256),
                timeout(passThrough, "queue_timeout", "30s"));
    }

    private static Optional<Endpoint> localAddress(Section section, int defaultPort) {
        return section.quantity("address", text -> Addresses.endpoint(text, defaultPort, 0));
    }

    private static int count(Section section, String key, int min, int fallback) {
        return section.number(key, min, MAX_COUNT).map(Long::intValue).orElse(fallback);
    }

    static Duration timeout(Section section, String key, String fallback) {
        return section.quantity(key, text -> duration(text, Duration.ofMillis(1)))
                .orElse(Units.parseDuration(fallback));
    }

    private static Duration duration(String text, Duration min) {
        Duration duration = Units.parseDuration(text);
        if (duration.compareTo(min) < 0 || duration.compareTo(MAX_TIMEOUT) > 0) {
            throw new IllegalArgumentException(
                    "must be from " + Units.formatDuration(min) + " to " + Units.formatDuration(MAX_TIMEOUT));
        }
        return duration;
    }

    private static @Nullable Path readableFile(Section section, String key) {
        return readableFile(section, key, "a PEM file");
    }

    static @Nullable Path readableFile(Section section, String key, String kind) {

        Path file = section.path(key).orElse(null);
        if (file != null) {
            try {
                TextFile.read(file);
            } catch (IOException e) {
                section.refuse(key, "cannot read " + file + " as " + kind + ": " + Reason.of(e));
            }
        }
        return file;
    }

    private static void requireTogether(Section section, String certificateKey, String privateKeyKey) {
        if (section.has(certificateKey)) {
            section.require(privateKeyKey, certificateKey + " needs its private key");
        } else if (section.has(privateKeyKey)) {
            section.require(certificateKey, privateKeyKey + " needs its certificate");
        }
    }
}
