package io.binlogrelay.server.config;

/** A password. It prints as asterisks, so that a record holding one is safe to log. */
public record Secret(String reveal) {
    @Override
    public String toString() {
        return "****";
    }
}
