package io.binlogrelay.server.downstream.login;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.protocol.packet.Capabilities;

/** The version and the capabilities that the greeting shows. */
record GreetingOffer(String version, int capabilities) {
    private static final int FIRST_WITH_QUERY_ATTRIBUTES = 80_023;
    private static final int ALWAYS = Capabilities.BASE
            | Capabilities.FOUND_ROWS
            | Capabilities.CONNECT_WITH_DB
            | Capabilities.IGNORE_SPACE
            | Capabilities.INTERACTIVE
            | Capabilities.MULTI_STATEMENTS
            | Capabilities.MULTI_RESULTS
            | Capabilities.PS_MULTI_RESULTS
            | Capabilities.DEPRECATE_EOF
            | Capabilities.SSL
            | Capabilities.ZLIB
            | Capabilities.ZSTD;

    /**
     * The relay shows the source's version, because clients choose by it which statements to send, and whether to send
     * tagged GTIDs. Query attributes are offered only if the source has them, because pass-through forwards commands
     * unchanged.
     */
    static GreetingOffer like(String sourceVersion) {
        ServerVersion version = ServerVersion.parse(sourceVersion);
        int attributes = version.number() >= FIRST_WITH_QUERY_ATTRIBUTES ? Capabilities.QUERY_ATTRIBUTES : 0;
        return new GreetingOffer(version.asRelay(), ALWAYS | attributes);
    }
}
