package io.binlogrelay.server.config;

/** A host name or IP address, unresolved, and a port. */
public record Endpoint(String host, int port) {
    @Override
    public String toString() {
        return (host.contains(":") ? "[" + host + "]" : host) + ":" + port;
    }
}
