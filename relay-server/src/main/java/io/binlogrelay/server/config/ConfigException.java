package io.binlogrelay.server.config;

import java.util.List;

/** Everything that is wrong with a config file, one {@code file:line: key: what to do} per mistake. Holds no secret. */
public final class ConfigException extends Exception {
    private final List<String> errors;

    public ConfigException(List<String> errors) {
        super(String.join("\n", errors));
        this.errors = List.copyOf(errors);
    }

    public List<String> errors() {
        return errors;
    }
}
