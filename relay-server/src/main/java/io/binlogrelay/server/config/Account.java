package io.binlogrelay.server.config;

import io.binlogrelay.server.access.Access;
import java.util.List;

/**
 * Someone who may log in to the relay.
 *
 * @param allowedNetworks empty for anywhere
 * @param onSource how pass-through statements log in to the source; as the account itself unless configured
 */
public record Account(
        AccountLogin login,
        boolean admin,
        boolean passThrough,
        boolean requireTls,
        List<AllowedNetwork> allowedNetworks,
        Credentials onSource,
        Access access) {}
