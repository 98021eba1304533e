package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import java.util.UUID;

/**
 * How this relay presents itself to a source.
 *
 * @param address what the source's SHOW REPLICAS lists
 */
public record RelayIdentity(long serverId, UUID uuid, Endpoint address) {}
