package io.binlogrelay.server.config;

import static java.util.Objects.requireNonNull;

import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.function.Function;
import org.tomlj.Toml;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;

/** Reads a relay.toml. */
public final class ConfigFile {
    private ConfigFile() {}

    /** Also reads the password files and environment variables that the file names. */
    public static RelayConfig load(Path file) throws ConfigException {
        return read(file, new ConfigSchema(System.getenv(), Runtime.getRuntime().maxMemory())::read);
    }

    /** Only {@code http.address}, for someone who wants the status and may lack the service's secrets. */
    public static Endpoint httpAddress(Path file) throws ConfigException {
        return read(file, ConfigSchema::http);
    }

    static <T> T read(Path file, Function<Section, T> schema) throws ConfigException {
        String text;
        try {
            text = TextFile.read(file);
        } catch (IOException e) {
            throw new ConfigException(List.of(file + ": " + e.getMessage()));
        }
        List<String> lines = text.lines().toList();
        TomlParseResult toml = Toml.parse(String.join("\n", lines));
        Mistakes mistakes = new Mistakes(file);
        for (TomlParseError error : toml.errors()) {
            int index = error.position().line() - 1;
            mistakes.addSyntaxError(error, index < lines.size() ? lines.get(index) : "");
        }
        Path folder = requireNonNull(file.toAbsolutePath().getParent());
        T value = schema.apply(new Section(toml, folder, mistakes));
        mistakes.throwIfAny();
        return value;
    }
}
