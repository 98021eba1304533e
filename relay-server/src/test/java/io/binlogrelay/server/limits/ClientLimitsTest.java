package io.binlogrelay.server.limits;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ClientLimitsTest {
    @TempDir
    Path folder;

    /** The first row is what the launcher and the systemd unit give. */
    @ParameterizedTest
    @CsvSource({
        "1024, 65536, 64, 20000, 256, listen.max_connections",
        "1024,  1024,  8,   752,  64, open files",
        "1024,   256,  2,    53,  16, open files",
        "1024,    64,  2,     8,   8, open files",
        "  64, 65536,  2,  2048, 256, the heap"
    })
    void clientsGetWhatTheTightestLimitLeaves(
            long heapMib, long maxOpenFiles, int cores, int connections, int http, String limitedBy) throws Exception {
        RelayConfig config =
                ConfigFile.load(Files.writeString(folder.resolve("relay.toml"), """
                server_id = 1
                data_dir = "data"
                cache_size = "%dMiB"
                [source]
                addresses = ["127.0.0.1:3306"]
                user = "repl"
                password = "secret"
                """.formatted(heapMib / 4)));

        ClientLimits limits = ClientLimits.of(config, new ProcessLimits(heapMib << 20, maxOpenFiles, 10, cores));

        assertThat(limits.connections()).isEqualTo(connections).isLessThan(limits.sockets());
        assertThat(limits.httpConnections()).isEqualTo(http);
        assertThat(limits.connectionsLimitedBy()).contains(limitedBy);
    }
}
