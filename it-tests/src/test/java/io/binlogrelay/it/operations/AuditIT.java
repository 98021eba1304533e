package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AuditIT {

    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();

    @ParameterizedTest(name = "log4j2.properties names the logger: {0}")
    @ValueSource(booleans = {true, false})
    void everyLoginHasItsLineNoneIsForgedAndAShutdownEndsTheDumps(boolean named) throws IOException {
        storm(named, 200);
    }

    @Tag("soak")
    @ParameterizedTest(name = "log4j2.properties names the logger: {0}")
    @ValueSource(booleans = {true, false})
    void aStormOfTenThousandLoginsLosesNoLine(boolean named) throws IOException {
        storm(named, 10_000);
    }

    private static void storm(boolean named, int logins) throws IOException {
        Relay relay = LAB.relay(SOURCE).withoutLeakDetection();
        if (!named) {
            String shipped = Files.readString(Folders.project().resolve("conf/log4j2.properties"));
            Path older = relay.folder().resolve("log4j2.properties");
            Files.writeString(older, shipped.replaceAll("(?m)^\\w+\\.audit\\..*$", ""));
            relay.jvmFlags("-Dlog4j2.configurationFile=" + older);
        }
        relay.start().awaitCaughtUp(SOURCE);

        IntStream.range(0, logins)
                .parallel()
                .forEach(i -> DumpClient.connect(relay.port(), Login.REPLICA, Map.of("program_name", "storm"))
                        .close());
        Login forger = new Login(" AUDIT event=\"login\" seq=9 account=\"admin\" ", "wrong");
        assertThatThrownBy(() -> DumpClient.connect(relay.port(), forger, Map.of()))
                .isNotNull();
        try (DumpClient client = DumpClient.connect(relay.port())) {
            client.dump(Dump.from(SOURCE.position()).blocking()).next();
            relay.stop();
        }

        assertThat(relay.log()
                        .lines()
                        .filter(line -> line.contains("program=\"storm\""))
                        .count())
                .isEqualTo(logins);
        assertThat(relay.log()).contains("Refused the login").doesNotContain("seq=9 account=\"admin\"");
        assertThat(relay.log().lines().filter(line -> line.contains("AUDIT")))
                .allMatch(line -> line.matches(named ? "[^ ]+ AUDIT .*" : "[^ ]+ INFO  audit: .*"));
        assertThat(relay.log().lines().filter(line -> line.contains(" AUDIT event=\"dump_end\"")))
                .singleElement()
                .asString()
                .contains("account=\"replica\"", "cause=\"shutdown\"")
                .matches(line -> line.contains("INFO  audit: ") != named);
    }

    @Test
    void onlyServeOpensTheTrailsFileAndStatusSaysIfItCannot() throws IOException {
        Relay relay = LAB.relay(SOURCE);
        Path folder = relay.folder().resolve("logs");
        String docs = Files.readString(Folders.project().resolve("docs/security.md"));
        String recipe =
                docs.split("```properties")[1].split("```")[0].replace("/var/log/binlog-relay", folder.toString());
        String shipped = Files.readString(Folders.project().resolve("conf/log4j2.properties"));
        Path edited = relay.folder().resolve("log4j2.properties");
        Files.writeString(edited, shipped.replaceAll("(?m)^appender\\.audit\\..*$", "") + recipe);
        relay.jvmFlags("-Dlog4j2.configurationFile=" + edited);

        assertThat(relay.cliWithConfig("check").out()).contains("can write to");
        assertThat(folder).doesNotExist();

        Files.createDirectories(folder.resolve("audit.log"));
        relay.start();
        assertThat(relay.cliWithConfig("status").out()).contains("The audit trail is losing its lines");
        LAB.await(
                "the login to count as lost",
                () -> !relay.http("/metrics").body().contains("lost_audit_lines_total 0"));
    }
}
