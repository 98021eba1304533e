package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.workload.RowWriter;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The tar.gz as a user gets it: unpacked elsewhere, with its sample config, and run without root. */
class TarballIT {
    private static final String NOBODY = "65534";

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void relaysToARealReplica() throws Exception {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        Path place = Files.createTempDirectory("binlog relay ");
        lab.own(() -> Folders.delete(place));
        Folders.unpackTarball(place);
        Path launcher = Files.createSymbolicLink(place.resolve("linked"), Path.of("bin/binlog-relay"));
        int port = Ports.claim();
        Path config = place.resolve("conf/relay.toml");
        Files.writeString(
                config,
                Files.readString(config)
                        .replace("/var/lib/binlog-relay", "../données")
                        .replace("127.0.0.1:3306", source.address())
                        .replace("127.0.0.1:3307", "127.0.0.1:" + port)
                        .replace("127.0.0.1:9307", "127.0.0.1:" + Ports.claim()));
        Files.writeString(place.resolve("conf/source.password"), Login.SYNCER.password() + "\n");
        Files.writeString(place.resolve("conf/replica.password"), Login.REPLICA.password() + "\n");
        List<String> command = new ArrayList<>(withoutRoot(place));
        // As a service has it: no locale, and next to no environment.
        command.addAll(List.of(
                "env",
                "-i",
                "PATH=/usr/bin:/bin",
                "JAVA_HOME=" + System.getProperty("java.home"),
                launcher.toString()));
        source.awaitReady();

        assertThat(Program.run(with(command, "check")).orFail()).contains("0 faults");
        Process relay = lab.spawn("unpacked", with(command, "serve", "--config", config.toString()));
        lab.await("the relay to let replicas in", () -> {
            DumpClient.connect(port).close();
            return true;
        });
        replica.followByGtid(port);
        RowWriter.write(source, 20);
        replica.awaitEqual(source);

        assertThat(Program.run("ps", "-o", "uid=", "-p", String.valueOf(relay.pid()))
                        .orFail()
                        .strip())
                .isNotEqualTo("0");
        assertThat(place.resolve("conf/binlog-relay.service")).exists();
        assertThat(place.resolve("conf/binlog-relay@.service")).exists();
        relay.destroy();
        assertThat(relay.waitFor()).isZero();
        assertThat(Program.run("find", place.toString(), "-name", "binlog.000001")
                        .orFail())
                .contains("données/0001");
    }

    private static List<String> withoutRoot(Path place) {
        if (!System.getProperty("user.name").equals("root")) {
            return List.of();
        }
        Program.run("chown", "-R", NOBODY, place.toString()).orFail();
        return List.of("setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups");
    }

    private static List<String> with(List<String> command, String... arguments) {
        return Stream.concat(command.stream(), Stream.of(arguments)).toList();
    }
}
