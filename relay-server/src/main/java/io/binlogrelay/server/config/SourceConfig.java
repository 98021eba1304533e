package io.binlogrelay.server.config;

import static java.util.Objects.requireNonNullElse;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How to reach the source.
 *
 * @param addresses more than one: failover candidates. None: there is no source, and the relay follows the archive
 * @param startAt where an empty store begins: {@link #OLDEST}, {@link #NEWEST} or a file name
 * @param pollInterval between two looks at the candidates' read_only
 * @param probeInterval null if it is not set; see {@link #probePeriod}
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
        Duration maxBackoff,
        Duration pollInterval,
        @Nullable Duration probeInterval) {
    public static final String OLDEST = "oldest";
    public static final String NEWEST = "newest";

    public boolean isConfigured() {
        return !addresses.isEmpty();
    }

    /** Between two rounds of the slower questions to the source. */
    public Duration probePeriod() {
        return requireNonNullElse(probeInterval, maxBackoff);
    }

    public SourceConfig with(List<Endpoint> otherAddresses, Credentials otherLogin) {
        return new SourceConfig(
                otherAddresses,
                otherLogin,
                tls,
                compression,
                semiSync,
                startAt,
                connectTimeout,
                heartbeatPeriod,
                readTimeout,
                maxBackoff,
                pollInterval,
                probeInterval);
    }

    /** See {@link RelayConfig#reloadedFrom}. Adding or removing the section takes a restart. */
    SourceConfig reloadedFrom(SourceConfig edited) {
        if (!isConfigured() || !edited.isConfigured()) {
            return this;
        }
        return new SourceConfig(
                edited.addresses,
                edited.login,
                edited.tls,
                edited.compression,
                edited.semiSync,
                startAt,
                connectTimeout,
                heartbeatPeriod,
                readTimeout,
                maxBackoff,
                edited.pollInterval,
                probeInterval);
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
