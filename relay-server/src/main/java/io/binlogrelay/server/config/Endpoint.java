package io.binlogrelay.server.config;

/** A host name or IP address, unresolved, and a port. For a relay that follows the archive, the host is its URL. */
public record Endpoint(String host, int port) {
    @Override
    public String toString() {
        if (host.contains("://")) {
            return host;
        }
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
