package io.binlogrelay.server.sql;

import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.config.Account;
import java.net.InetSocketAddress;
import org.jspecify.annotations.Nullable;

/**
 * A client that has just logged in.
 *
 * @param tlsVersion as MySQL shows it, such as TLSv1.3; empty without TLS, and so is the cipher
 * @param database named at login; null if none
 */
public record Caller(
        long connectionId,
        Account account,
        InetSocketAddress address,
        String tlsVersion,
        String tlsCipher,
        boolean multiStatements,
        @Nullable String database,
        ClientAudit audit) {}
