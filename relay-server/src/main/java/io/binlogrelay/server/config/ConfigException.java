package io.binlogrelay.server.config;

import java.util.List;

/** Everything that is wrong with a config file, one {@code file:line: key: what to do} per mistake. Holds no secret. */
public final class ConfigException extends Exception {
    private final List<String> mistakes;

    ConfigException(List<String> mistakes) {
        super(String.join("\n", mistakes));
        this.mistakes = List.copyOf(mistakes);
    }

    public List<String> mistakes() {
        return mistakes;
    }
}
