package io.binlogrelay.server.config;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.config.ArchiveConfig.Compression;
import io.binlogrelay.server.config.ArchiveConfig.Mode;
import java.net.URI;
import java.net.URISyntaxException;
import java.net.URL;
import java.time.Duration;
import java.util.Arrays;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The keys under [archive], and the rules between them. Mistakes are handled as in {@link ConfigSchema}. */
final class ArchiveSchema {
    private static final Pattern URL = Pattern.compile("(?i:s3)://(?<bucket>[\\w.-]{3,255})(?:/(?<prefix>[^?#]*))?");
    private static final Pattern WITH_LOGIN = Pattern.compile("\\w+://([^/]*|[^/]*:.*)@.*");
    private static final Pattern REGION = Pattern.compile("[a-zA-Z0-9][a-zA-Z0-9-]{0,62}");
    private static final Pattern ACCESS_KEY = Pattern.compile("[!-~]{1,256}");
    /** Leaves room for the archive's own names in the 1,024 bytes of a key. */
    private static final int MAX_PREFIX_BYTES = 400;

    private static final int MAX_PORT = 65_535;
    private static final Duration MIN_INTERVAL = Duration.ofMillis(50);
    private static final Duration MAX_INTERVAL = Duration.ofHours(1);
    private static final long MIN_CACHE_BYTES = 64L << 20;
    private static final long DEFAULT_CACHE_BYTES = 1L << 30;

    record Place(String bucket, String prefix) {}

    private final Passwords passwords;

    ArchiveSchema(Passwords passwords) {
        this.passwords = passwords;
    }

    ArchiveConfig read(Section archive) {
        Place place = archive.require("url", "write url = \"s3://bucket/prefix\" under [archive]")
                .text("url", ArchiveSchema::place)
                .orElse(new Place("", ""));
        return new ArchiveConfig(
                place.bucket(),
                place.prefix(),
                archive.require("region", "name the bucket's region; a server without regions takes \"us-east-1\"")
                        .text("region", ArchiveSchema::region)
                        .orElse(""),
                archive.text("endpoint", text -> endpoint(text, place.bucket())).orElse(null),
                accessKey(archive),
                archive.choice("mode", Mode.WRITE),
                archive.quantity("interval", ArchiveSchema::interval).orElse(Duration.ofSeconds(5)),
                archive.choice("compression", Compression.ZSTD),
                ConfigSchema.readableFile(archive, "key_file", "an age key file"),
                ConfigSchema.maxAge(archive),
                archive.quantity("cache_size", ArchiveSchema::cacheBytes).orElse(DEFAULT_CACHE_BYTES),
                ConfigSchema.timeout(archive, "timeout", "30s"),
                archive.number("history", 1, ConfigSchema.MAX_SERVER_ID).orElse(null));
    }

    private @Nullable Credentials accessKey(Section archive) {
        if (!archive.has("access_key")) {
            if (passwords.optional(archive, "secret_key").isPresent()) {
                archive.require("access_key", "a secret key needs the id of its access key");
            }
            return null;
        }
        return new Credentials(
                archive.text("access_key", ArchiveSchema::accessKeyId).orElse(""),
                passwords.required(archive, "secret_key"));
    }

    private static String accessKeyId(String text) {
        if (!ACCESS_KEY.matcher(text.strip()).matches()) {
            throw new IllegalArgumentException("must be the key's id: 1 to 256 ASCII characters, with no spaces");
        }
        return text.strip();
    }

    static Place place(String text) {
        refuseLogin(text);
        Matcher url = URL.matcher(text.strip());
        if (!url.matches()) {
            throw new IllegalArgumentException(
                    "must be \"s3://bucket\" or \"s3://bucket/prefix\"; a server's address goes in endpoint");
        }
        String prefix = url.group("prefix");
        if (prefix == null || prefix.isEmpty()) {
            return new Place(url.group("bucket"), "");
        }
        String names = prefix.endsWith("/") ? prefix.substring(0, prefix.length() - 1) : prefix;
        // Some servers and proxies tidy such a path, and would store under another name than they list.
        if (Arrays.stream(names.split("/", -1)).anyMatch(Set.of("", ".", "..")::contains)
                || names.chars().anyMatch(c -> Character.isISOControl(c) || c == '\\')) {
            throw new IllegalArgumentException(
                    "the prefix must be names between single slashes, with no . or .., backslash or control character");
        }
        if (names.getBytes(UTF_8).length > MAX_PREFIX_BYTES) {
            throw new IllegalArgumentException("the prefix must have at most " + MAX_PREFIX_BYTES + " bytes");
        }
        return new Place(url.group("bucket"), names + "/");
    }

    private static String region(String text) {
        if (!REGION.matcher(text.strip()).matches()) {
            throw new IllegalArgumentException("must be a region's code, such as \"eu-west-1\"");
        }
        return text.strip();
    }

    private static URI endpoint(String text, String bucket) {
        refuseLogin(text);
        String form = "must be the server's address, such as \"https://s3.example.com\" or \"http://127.0.0.1:9000\"";
        URI given;
        try {
            given = new URI(text.strip());
        } catch (URISyntaxException e) {
            throw new IllegalArgumentException(form, e);
        }
        String scheme = String.valueOf(given.getScheme()).toLowerCase(Locale.ROOT);
        if (!Set.of("http", "https").contains(scheme)
                || given.getHost() == null
                || given.getPort() == 0
                || given.getPort() > MAX_PORT
                || given.getRawQuery() != null
                || given.getRawFragment() != null) {
            throw new IllegalArgumentException(form);
        }
        String path = given.getRawPath().replaceFirst("/+$", "");
        if (path.equals("/" + bucket)) {
            throw new IllegalArgumentException("must not end with the bucket's name, which url gives");
        }
        return URI.create(scheme + "://" + given.getRawAuthority() + path);
    }

    private static void refuseLogin(String url) {
        if (WITH_LOGIN.matcher(url.strip()).matches()) {
            throw new IllegalArgumentException("must hold no credentials; give them as access_key and secret_key_file");
        }
    }

    private static Duration interval(String text) {
        Duration interval = Units.parseDuration(text);
        if (interval.compareTo(MIN_INTERVAL) < 0 || interval.compareTo(MAX_INTERVAL) > 0) {
            throw new IllegalArgumentException("must be from 50ms to 1h");
        }
        return interval;
    }

    private static long cacheBytes(String text) {
        long bytes = Units.parseSize(text);
        if (bytes < MIN_CACHE_BYTES) {
            throw new IllegalArgumentException("must be at least 64 MiB");
        }
        return bytes;
    }
}
