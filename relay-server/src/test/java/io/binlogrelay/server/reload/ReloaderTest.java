package io.binlogrelay.server.reload;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.ReloadResult;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.List;
import java.util.function.Consumer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class ReloaderTest implements Reloader.Target {
    private final OperatorLog log = new OperatorLog(InstantSource.system());
    private RelayConfig config;
    private Consumer<String> onLateRefusal;
    private boolean syncerHasOtherSettings;

    @Test
    void aLateRefusalIsShownUnlessALaterReloadHasSettledIt(@TempDir Path folder) throws IOException, ConfigException {
        Path file = Files.writeString(folder.resolve("relay.toml"), """
                server_id = 9001
                data_dir = "data"
                [source]
                addresses = ["db1:3306"]
                user = "repl"
                password = "unused"
                [[accounts]]
                user = "replica"
                password = "unused"
                """);
        config = ConfigFile.load(file);
        Reloader reloader = new Reloader(file, Runnable::run, InstantSource.system());
        reloader.open(this);
        assertThat(reloader.reload().join().outcome()).isEqualTo(ReloadResult.Outcome.APPLIED);

        onLateRefusal.accept("it lacks GTIDs");
        assertThat(reloader.status(List.of()).refused()).isNull();

        syncerHasOtherSettings = true;
        onLateRefusal.accept("it lacks GTIDs");
        assertThat(reloader.status(List.of()).refused()).isNotNull();
        assertThat(log.recent().get(0).message()).contains("old [source] settings");
    }

    @Override
    public RelayConfig config() {
        return config;
    }

    @Override
    public List<String> overriddenKeys() {
        return List.of();
    }

    @Override
    public List<String> apply(RelayConfig reloaded, Consumer<String> late) {
        onLateRefusal = late;
        return List.of();
    }

    @Override
    public boolean takeBackSource() {
        return syncerHasOtherSettings;
    }

    @Override
    public OperatorLog operatorLog() {
        return log;
    }
}
