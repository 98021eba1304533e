package io.binlogrelay.server.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.transport.SelfSignedCertificate;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class LocalCheckTest {
    @TempDir
    Path folder;

    @Test
    void warnsOfSecretsThatAnyoneCanRead() throws Exception {
        Path password = Files.writeString(folder.resolve("it's"), "p");
        Path config = config("password_file = \"it's\"");
        chmod(folder, "rwxr-xr-x");
        chmod(config, "rw-r--r--");
        chmod(password, "rw-r--r--");
        assertThat(fixes(config)).containsExactly("chmod o-r '" + folder + "/it'\\''s'");

        chmod(password, "rw-r-----");
        assertThat(fixes(config)).isEmpty();
        assertThat(fixes(config("password = 'p'"))).containsExactly("chmod o-r '" + config + "'");

        chmod(folder, "rwxr-x---");
        assertThat(fixes(config)).isEmpty();
    }

    @Test
    void warnsThatTheConfigsSourceIsNotTheOneInUse() throws Exception {
        RelayConfig config = ConfigFile.load(config("password_env = 'PATH'"));
        Files.writeString(folder.resolve("source-override"), "host=db2\nport=3307\n");

        OverrideCheck found = OverrideCheck.run(config);
        assertThat(found.inForce().over(config.source()).addresses()).containsExactly(new Endpoint("db2", 3307));
        assertThat(found.results()).singleElement().asString().contains("source.addresses", "RESET REPLICA ALL");

        Files.writeString(folder.resolve("source-override"), "host=db2\n");
        assertThat(OverrideCheck.run(config).results())
                .singleElement()
                .asString()
                .contains("FAULT", "is damaged");
    }

    @Test
    void warnsOfAnHttpPasswordThatLeavesTheMachineWithoutTls() throws Exception {
        String http = "password_env = 'PATH'\n[http]\naddress = '%s:9307'\n";
        String login = "user = 'u'\npassword_env = 'PATH'\n";
        SelfSignedCertificate.readOrCreate(folder.resolve("cert"), folder.resolve("key"));

        assertThat(fixes(config(http.formatted("0.0.0.0") + login)))
                .containsExactly("set tls_cert and tls_key under [http]");
        assertThat(fixes(config(http.formatted("0.0.0.0") + login + "tls_cert = 'cert'\ntls_key = 'key'")))
                .isEmpty();
        assertThat(fixes(config(http.formatted("127.0.0.1") + login))).isEmpty();
        assertThat(fixes(config(http.formatted("0.0.0.0")))).isEmpty();
    }

    @Test
    void findsAClientCaThatHoldsNoCertificate() throws Exception {
        SelfSignedCertificate.readOrCreate(folder.resolve("cert"), folder.resolve("key"));
        Path config = config("password_env = 'PATH'");
        String rest = Files.readString(config);

        assertThat(fixes(Files.writeString(config, "listen.tls_ca = 'key'\n" + rest)))
                .containsExactly("correct listen.tls_ca");
        assertThat(fixes(Files.writeString(config, "listen.tls_ca = 'cert'\n" + rest)))
                .isEmpty();
    }

    private Path config(String password) throws IOException {
        return Files.writeString(folder.resolve("relay.toml"), """
                server_id = 9001
                data_dir = '.'
                retention.max_age = '1d'
                listen.max_connections = 100
                accounts = [{ user = 'u', password_env = 'PATH' }]
                [source]
                addresses = ['a']
                user = 'u'
                """ + password);
    }

    private static List<String> fixes(Path config) throws ConfigException {
        return LocalCheck.run(ConfigFile.load(config), ConfigFile.secretFiles(config)).stream()
                .map(CheckResult::fix)
                .filter(fix -> !fix.isEmpty())
                .toList();
    }

    private static void chmod(Path path, String mode) throws IOException {
        Files.setPosixFilePermissions(path, PosixFilePermissions.fromString(mode));
    }
}
