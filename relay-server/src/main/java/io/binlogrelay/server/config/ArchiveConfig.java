package io.binlogrelay.server.config;

import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * The object storage that keeps the binlog beyond the disk.
 *
 * @param prefix empty, or else ends with a slash
 * @param endpoint null for Amazon's
 * @param accessKey the key's id as the user, with its secret; null for the SDK's standard chain
 * @param keyFile age identities; null if nothing is encrypted
 * @param maxAge null if files never expire
 * @param history the server_id whose history an empty store adopts; null to have the relay choose
 */
public record ArchiveConfig(
        String bucket,
        String prefix,
        String region,
        @Nullable URI endpoint,
        @Nullable Credentials accessKey,
        Mode mode,
        Duration interval,
        Compression compression,
        @Nullable Path keyFile,
        @Nullable Duration maxAge,
        long cacheBytes,
        Duration timeout,
        @Nullable Long history) {

    public enum Mode {
        WRITE,
        READ
    }

    public enum Compression {
        ZSTD,
        NONE
    }

    /** Ends with a slash, so that a key can follow. */
    public String url() {
        return "s3://" + bucket + "/" + prefix;
    }

    /**
     * This config for another bucket or prefix on the same server.
     *
     * @throws IllegalArgumentException with the rule that the URL breaks
     */
    public ArchiveConfig at(String url) {
        ArchiveSchema.Place place = ArchiveSchema.place(url);
        return new ArchiveConfig(
                place.bucket(),
                place.prefix(),
                region,
                endpoint,
                accessKey,
                mode,
                interval,
                compression,
                keyFile,
                maxAge,
                cacheBytes,
                timeout,
                history);
    }

    /** How messages name the server. */
    public String server() {
        return endpoint == null ? "Amazon S3 in " + region : endpoint.toString();
    }

    public boolean isPlainHttp() {
        return endpoint != null && endpoint.getScheme().equals("http");
    }

    /** Judges by the endpoint's text, without asking DNS. */
    public boolean isOnLoopback() {
        return endpoint != null && endpoint.getHost().matches("(?i)localhost|127(\\.\\d+){3}|\\[::1]");
    }

    /** This config with the parts of {@code edited} that a running relay can take over. */
    public ArchiveConfig reloadedFrom(ArchiveConfig edited) {
        return new ArchiveConfig(
                bucket,
                prefix,
                region,
                endpoint,
                edited.accessKey,
                mode,
                edited.interval,
                edited.compression,
                edited.keyFile,
                edited.maxAge,
                cacheBytes,
                timeout,
                history);
    }
}
