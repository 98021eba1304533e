package io.binlogrelay.server.config;

import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/**
 * The HTTP port.
 *
 * @param tlsCertificate null for plain HTTP, and so is the key
 * @param login null if the port asks for none
 */
public record HttpConfig(
        Endpoint address,
        @Nullable Path tlsCertificate,
        @Nullable Path tlsKey,
        @Nullable Login login) {

    /** The file in the data folder whose content lets the status and reload commands in. */
    public static final String TOKEN_FILE = "status.token";

    public record Login(String user, PasswordHash password) {}
}
