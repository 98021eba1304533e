package io.binlogrelay.server.config;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.tomlj.Toml;
import org.tomlj.TomlParseError;
import org.tomlj.TomlParseResult;

/** Reads a relay.toml. */
public final class ConfigFile {
    private ConfigFile() {}

    /** Also reads the password files and environment variables that the file names. */
    public static RelayConfig load(Path file) throws ConfigException {
        return read(file, schema()::read);
    }

    /** The files that hold the config's passwords and private keys, which may include the config file itself. */
    public static Set<Path> secretFiles(Path file) throws ConfigException {
        ConfigSchema schema = schema();
        RelayConfig config = read(file, schema::read);
        Set<Path> files =
                new TreeSet<>(schema.passwords().files(file.toAbsolutePath().normalize()));
        Stream.of(
                        config.listen().tlsKey(),
                        config.http().tlsKey(),
                        config.source().tls().key(),
                        config.archive() == null ? null : config.archive().keyFile())
                .filter(Objects::nonNull)
                .forEach(files::add);
        return files;
    }

    /**
     * Which relay a config is for, and how to reach it, as far as the file can be read.
     *
     * @param serverId 0 if it cannot be read
     * @param tlsCertificate null for plain HTTP
     * @param mistakes the syntax errors, and the mistakes in these keys
     * @param isSure false if those may have hidden the server id or the address
     */
    public record Contact(
            long serverId,
            Endpoint http,
            @Nullable Path tlsCertificate,
            boolean asksForLogin,
            @Nullable Path dataDir,
            List<String> mistakes,
            boolean isSure) {}

    /** Reads no password file, so it works for a user who cannot read the service's secrets. Fails only if the file is unreadable. */
    public static Contact contact(Path file) throws ConfigException {
        ConfigErrors errors = new ConfigErrors(file);
        Section root = parse(file, System.getenv(), errors);
        Section http = root.section("http");
        long serverId = ConfigSchema.serverId(root);
        Optional<Endpoint> address = ConfigSchema.givenHttpAddress(http);
        Path certificate = http.path("tls_cert").orElse(null);
        Path dataDir = dataDir(root).orElse(null);
        List<String> mistakes = errors.lines();
        return new Contact(
                serverId,
                address.orElse(ConfigSchema.DEFAULT_HTTP),
                certificate,
                http.has("user"),
                dataDir,
                mistakes,
                mistakes.isEmpty() || (serverId != 0 && address.isPresent()));
    }

    /** Reads no secret, like {@link #contact}. */
    public static Path dataDir(Path file) throws ConfigException {
        return read(file, root -> dataDir(root).orElse(Path.of("")));
    }

    private static Optional<Path> dataDir(Section root) {
        return root.require("data_dir", "name the folder for the binlog files").path("data_dir");
    }

    /**
     * What a command needs to read the archive with no relay running.
     *
     * @param config null without [archive]
     * @param serverId null if the file gives none
     */
    public record ArchiveAccess(
            @Nullable ArchiveConfig config, @Nullable Long serverId) {}

    /** Reads the archive's secret and no other. The file needs nothing but [archive]. */
    public static ArchiveAccess archive(Path file) throws ConfigException {
        return read(file, root -> {
            Long serverId = root.has("server_id") ? ConfigSchema.serverId(root) : null;
            if (!root.hasSection("archive")) {
                return new ArchiveAccess(null, serverId);
            }
            Section archive = root.section("archive");
            ArchiveConfig config = new ArchiveSchema(schema().passwords()).read(archive);
            // With a misspelt endpoint the requests would go to Amazon.
            archive.refuseUnknownKeys();
            return new ArchiveAccess(config, serverId);
        });
    }

    /** Reads no other secret. Empty if the config has no password for the HTTP port, or only its hash. */
    public static Optional<Credentials> httpLogin(Path file) throws ConfigException {
        return read(file, root -> {
            Section http = root.section("http");
            return schema().passwords()
                    .optional(http, "password")
                    .flatMap(password -> http.text("user", user -> new Credentials(user, password)));
        });
    }

    private static ConfigSchema schema() {
        return new ConfigSchema(Runtime.getRuntime().maxMemory());
    }

    static <T> T read(Path file, Function<Section, T> schema) throws ConfigException {
        return read(file, System.getenv(), schema);
    }

    static <T> T read(Path file, Map<String, String> environment, Function<Section, T> schema) throws ConfigException {
        ConfigErrors errors = new ConfigErrors(file);
        T value = schema.apply(parse(file, environment, errors));
        if (!errors.lines().isEmpty()) {
            throw new ConfigException(errors.lines());
        }
        return value;
    }

    private static Section parse(Path file, Map<String, String> environment, ConfigErrors errors)
            throws ConfigException {
        String text;
        try {
            text = TextFile.read(file);
        } catch (IOException e) {
            throw new ConfigException(List.of(file + ": " + Reason.of(e)));
        }
        List<String> lines = text.lines().toList();
        TomlParseResult toml = Toml.parse(String.join("\n", lines));
        for (TomlParseError error : toml.errors()) {
            int index = error.position().line() - 1;
            errors.addSyntaxError(error, index < lines.size() ? lines.get(index) : "");
        }
        Path folder = requireNonNull(file.toAbsolutePath().getParent());
        return new Section(toml, new Section.Surroundings(folder, environment), errors);
    }
}
