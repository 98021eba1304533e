package io.binlogrelay.server.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.RelayConfig;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class SourceSettingsTest {
    private static final Map<String, String> SOUND =
            Map.of("log_bin", "ON", "server_id", "1", "gtid_mode", "ON", "log_replica_updates", "ON");

    @TempDir
    Path folder;

    @Test
    void refusesMariaDbAndOldMysql() {
        assertThat(SourceSettings.unsupported("5.5.5-10.11.6-MariaDB-log")
                        .orElseThrow()
                        .text())
                .contains("is MariaDB");
        assertThat(SourceSettings.unsupported("5.6.51-log").orElseThrow().text())
                .contains("too old");
        assertThat(Stream.of("5.7.20-log", "8.4.2", "26.7.0").map(SourceSettings::unsupported))
                .allMatch(Optional::isEmpty);
    }

    @Test
    void gtidsAreNeededOnlyForFailover() throws Exception {
        assertThat(problems("addresses = ['a']", "gtid_mode", "OFF"))
                .singleElement()
                .asString()
                .startsWith("WARNING");
        assertThat(problems("addresses = ['a', 'b']", "gtid_mode", "ON_PERMISSIVE"))
                .singleElement()
                .asString()
                .startsWith("FAULT");
    }

    @Test
    void namesTheSettingThatFixesEachFinding() throws Exception {
        String one = "addresses = ['a']";
        String semiSync = one + "\nsemi_sync = true";

        assertThat(problems(one, "log_bin", "ON")).isEmpty();
        assertThat(problems(one, "log_bin", "OFF")).singleElement().asString().contains("FAULT", "log_bin = binlog");
        assertThat(problems(one, "server_id", "0"))
                .singleElement()
                .asString()
                .contains("FAULT", "SET GLOBAL server_id");
        assertThat(problems(one, "server_id", "9001")).containsExactly("FAULT give the relay another server_id");
        assertThat(problems(one, "log_replica_updates", "OFF"))
                .singleElement()
                .asString()
                .contains("log_replica_updates = ON");
        assertThat(problems(one, "encrypt_binlog", "ON"))
                .singleElement()
                .asString()
                .contains("FAULT", "encrypt_binlog = OFF");
        assertThat(problems(one, "binlog_encryption", "OFF")).isEmpty();
        assertThat(problems(one, "binlog_encryption", "ON"))
                .singleElement()
                .asString()
                .contains("WARNING", "encrypted volume", "docs/security.md");
        assertThat(problems(semiSync, "log_bin", "ON"))
                .singleElement()
                .asString()
                .contains("SONAME 'semisync_source.so'");
        assertThat(problems(semiSync, "rpl_semi_sync_master_enabled", "OFF"))
                .singleElement()
                .asString()
                .contains("SET GLOBAL rpl_semi_sync_master_enabled = ON");
        assertThat(problems(semiSync, "rpl_semi_sync_source_enabled", "ON")).isEmpty();
    }

    private List<String> problems(String sourceKeys, String variable, String value) throws Exception {
        String toml = "server_id = 9001\ndata_dir = 'd'\n[source]\nuser = 'u'\npassword = 'p'\n" + sourceKeys;
        RelayConfig config = ConfigFile.load(Files.writeString(folder.resolve("relay.toml"), toml));
        Map<String, String> variables = new HashMap<>(SOUND);
        variables.put(variable, value);
        return new SourceSettings(variables)
                .judge(config).stream()
                        .filter(result -> result.level() != CheckResult.Level.OK)
                        .map(result -> result.level() + " " + result.fix())
                        .toList();
    }
}
