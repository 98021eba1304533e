package io.binlogrelay.server.upstream.source;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.Secret;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.PropertyText;
import java.io.IOException;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What CHANGE REPLICATION SOURCE TO has set. Each part that is not null outranks the config file. */
public record SourceOverride(
        @Nullable Endpoint address,
        @Nullable String user,
        @Nullable Secret password) {
    public static final SourceOverride NONE = new SourceOverride(null, null, null);

    /** A null part stays as it is. If only the host or only the port is given, the other is taken from {@code current}. */
    public SourceOverride with(
            Endpoint current,
            @Nullable String host,
            @Nullable Integer port,
            @Nullable String newUser,
            @Nullable Secret newPassword) {
        return new SourceOverride(
                host == null && port == null
                        ? address
                        : new Endpoint(
                                requireNonNullElse(host, current.host()), requireNonNullElse(port, current.port())),
                newUser != null ? newUser : user,
                newPassword != null ? newPassword : password);
    }

    /** The settings in force, given the config file's. */
    public SourceConfig over(SourceConfig config) {
        return config.with(
                address != null ? List.of(address) : config.addresses(),
                new Credentials(
                        requireNonNullElse(user, config.login().user()),
                        requireNonNullElse(password, config.login().password())));
    }

    /** The config keys that this outranks. */
    public List<String> keys() {
        return Stream.of(
                        address == null ? "" : "source.addresses",
                        user == null ? "" : "source.user",
                        password == null ? "" : "source.password")
                .filter(key -> !key.isEmpty())
                .toList();
    }

    /** Keeps the override across restarts, in the data folder. Its methods wait for the disk. */
    public record File(Disk disk, Path dataDir) {
        private static final String NAME = "source-override";

        public SourceOverride load() throws IOException {
            byte[] content = disk.readAll(path());
            if (content == null) {
                return NONE;
            }
            try {
                Map<String, String> values = PropertyText.parse(new String(content, UTF_8));
                String host = values.get("host");
                String password = values.get("password");
                return new SourceOverride(
                        host == null
                                ? null
                                : new Endpoint(host, Integer.parseInt(PropertyText.required(values, "port"))),
                        values.get("user"),
                        password == null ? null : new Secret(password));
            } catch (IllegalArgumentException e) {
                throw new IOException(path() + " is damaged. Delete it to use the config file's source", e);
            }
        }

        void save(SourceOverride override) throws IOException {
            if (override.equals(NONE)) {
                disk.delete(path());
                disk.syncFolder(dataDir);
                return;
            }
            Map<String, String> values = new HashMap<>();
            if (override.address != null) {
                values.put("host", override.address.host());
                values.put("port", Integer.toString(override.address.port()));
            }
            if (override.user != null) {
                values.put("user", override.user);
            }
            if (override.password != null) {
                values.put("password", override.password.reveal());
            }
            disk.replace(path(), PropertyText.format(values).getBytes(UTF_8));
        }

        private Path path() {
            return dataDir.resolve(NAME);
        }
    }
}
