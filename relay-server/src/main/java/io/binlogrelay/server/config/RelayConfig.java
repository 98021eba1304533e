package io.binlogrelay.server.config;

import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A checked config file, with defaults filled in and paths made absolute.
 *
 * @param name tells people which relay this is; clients never see it
 */
public record RelayConfig(
        String name,
        long serverId,
        Path dataDir,
        MidTransaction midTransaction,
        Duration parkTimeout,
        long cacheBytes,
        boolean syncBeforeServing,
        Listen listen,
        HttpConfig http,
        SourceConfig source,
        List<Account> accounts,
        Retention retention,
        PassThrough passThrough,
        AuditFormat auditFormat,
        @Nullable ArchiveConfig archive) {

    /** This config with the parts of {@code edited} that a running relay can take over. */
    public RelayConfig reloadedFrom(RelayConfig edited) {
        Listen withCertificate = new Listen(
                listen.address,
                listen.maxConnections,
                listen.maxConcurrentLogins,
                listen.loginTimeout,
                listen.writeTimeout,
                edited.listen.tlsCertificate,
                edited.listen.tlsKey,
                edited.listen.tlsCa);
        return new RelayConfig(
                edited.name.equals(defaultName(edited.serverId)) ? defaultName(serverId) : edited.name,
                serverId,
                dataDir,
                midTransaction,
                parkTimeout,
                cacheBytes,
                syncBeforeServing,
                withCertificate,
                new HttpConfig(http.address(), edited.http.tlsCertificate(), edited.http.tlsKey(), edited.http.login()),
                source.reloadedFrom(edited.source),
                edited.accounts,
                edited.retention,
                passThrough,
                auditFormat,
                archive == null || edited.archive == null ? archive : archive.reloadedFrom(edited.archive));
    }

    static String defaultName(long serverId) {
        return "relay-" + serverId;
    }

    public RelayConfig withSource(SourceConfig other) {
        return new RelayConfig(
                name,
                serverId,
                dataDir,
                midTransaction,
                parkTimeout,
                cacheBytes,
                syncBeforeServing,
                listen,
                http,
                other,
                accounts,
                retention,
                passThrough,
                auditFormat,
                archive);
    }

    /** What to do with a dump request that points inside a transaction. */
    public enum MidTransaction {
        AUTO,
        REWIND,
        REFUSE
    }

    /**
     * @param maxConcurrentLogins connections beyond this many are not greeted until a login ends
     * @param writeTimeout how long a client may take no bytes, unless it set net_write_timeout
     * @param tlsCa the issuers of client certificates; null if clients are asked for none
     */
    public record Listen(
            Endpoint address,
            int maxConnections,
            int maxConcurrentLogins,
            Duration loginTimeout,
            Duration writeTimeout,
            @Nullable Path tlsCertificate,
            @Nullable Path tlsKey,
            @Nullable Path tlsCa) {}

    /** A null limit is off. */
    public record Retention(
            @Nullable Long maxBytes,
            @Nullable Duration maxAge,
            @Nullable Long minFreeBytes,
            Duration consumerGrace) {}

    public record PassThrough(int maxConnections, int maxQueued, Duration queueTimeout) {
        public static final int MAX_COMMAND_BYTES = 16 << 20;
    }
}
