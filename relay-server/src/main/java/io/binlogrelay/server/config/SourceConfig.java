package io.binlogrelay.server.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to reach the source.
 *
 * @param addresses more than one: failover candidates. None: there is no source, and the relay follows the archive
 * @param startAt where an empty store begins: {@link #OLDEST}, {@link #NEWEST} or a file name
 */
public record SourceConfig(
        List<Endpoint> addresses,
        Credentials login,
        Tls tls,
        Compression compression,
        boolean semiSync,
        String startAt,
        Duration connectTimeout,
        Duration heartbeatPeriod,
        Duration readTimeout,
        Duration maxBackoff) {
    public static final String OLDEST = "oldest";
    public static final String NEWEST = "newest";

    public boolean isConfigured() {
        return !addresses.isEmpty();
    }

    public record Tls(
            SslMode mode,
            @Nullable Path ca,
            @Nullable Path certificate,
            @Nullable Path key) {}

    public enum SslMode {
        DISABLED,
        PREFERRED,
        REQUIRED,
        VERIFY_CA,
        VERIFY_IDENTITY
    }

    public enum Compression {
        NONE,
        ZLIB,
        ZSTD
    }
}
