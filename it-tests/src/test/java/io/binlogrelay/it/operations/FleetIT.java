package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.ManualPage;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The template unit and the package's scripts, without systemd. Their absolute paths are moved below a folder of the test. */
class FleetIT {
    private static final Path PROJECT = Folders.project();
    private static final String REFUSED = "nothing listens on that port";

    @AutoClose
    final Lab lab = new Lab();

    private final Path root = lab.folder("root");

    /** One relay shows several things, since each start of Java costs a second. Its source is down. */
    @Test
    void anInstanceStartsAndReloadsByTheUnitsLinesAndTheManualsConfig() throws Exception {
        Folders.unpackTarball(root);
        String unit = moved(
                Files.readString(PROJECT.resolve("conf/binlog-relay@.service")).replace("%i", "shard7"));
        ManualPage steps = ManualPage.read("fleet.md").section("With systemd");
        Path config = write("etc/binlog-relay/fleet.toml", steps.block("toml"));
        write("etc/binlog-relay/source.password", "a");
        write("etc/binlog-relay/replica.password", "b");
        write("etc/binlog-relay/admin.password", "c");
        Path logConfig = write(
                "own.properties",
                Files.readString(root.resolve("conf/log4j2.properties")).replace("%-5level", "OWN %-5level"));
        List<String> environment = new ArrayList<>(List.of(
                "env",
                "PATH=" + root.resolve("stubs") + ":" + root.resolve("bin") + ":/usr/bin:/bin",
                "JAVA_HOME=" + System.getProperty("java.home"),
                "BINLOG_RELAY_OPTS=-Xshare:auto -XX:TieredStopAtLevel=1 -Dlog4j2.configurationFile=" + logConfig));
        List<String> shell = joined(environment, List.of("sh", "-ec"));
        stub("sudo", "[ \"$1\" != -u ] || shift 2\nexec env \"$@\"");
        stub("systemctl", "");
        Path variables = write("etc/default/binlog-relay-shard7", "");
        String setUp = moved(steps.blocks("sh").get(0))
                .replace("-o binlog-relay -g binlog-relay ", "")
                .replaceAll("RELAY_SOURCES=\\S+", "RELAY_SOURCES=127.0.0.1:" + Ports.claim())
                .replaceAll("RELAY_LISTEN=\\S+", "RELAY_LISTEN=127.0.0.1:" + Ports.claim())
                .replaceAll("RELAY_HTTP=\\S+", "RELAY_HTTP=127.0.0.1:" + Ports.claim());
        Program.run(joined(shell, List.of(setUp))).orFail();
        Program.Result check =
                Program.run(joined(shell, List.of(moved(steps.blocks("sh").get(1)))));
        assertThat(check.out()).as(check.err()).contains("shard7.toml", "can write to", REFUSED, "1 fault");
        environment.addAll(Files.readAllLines(variables));
        environment.addAll(words(unit, "Environment"));

        Process relay = lab.spawn("shard7", joined(List.of("nohup"), joined(environment, words(unit, "ExecStart"))));

        lab.await("the relay to try its source", () -> log().contains(REFUSED));
        assertThat(log())
                .as("BINLOG_RELAY_OPTS outranks the launcher's log config")
                .contains("OWN INFO");
        assertThat(log()).contains("kill -HUP will do nothing").doesNotContain("(..)", "Exception");
        assertThat(root.resolve("var/lib").resolve(words(unit, "StateDirectory").get(0)))
                .isNotEmptyDirectory();

        Program.Result status =
                Program.run(joined(shell, List.of(moved(steps.blocks("sh").get(3)))));
        assertThat(status.out()).as(status.err()).contains("shard7", "server id 9007", REFUSED);
        assertThat(status.err()).isEmpty();

        List<String> reload = joined(environment, words(unit, "ExecReload"));
        Files.writeString(config, Files.readString(config).replace("100GiB", "50GiB"));
        assertThat(Program.run(reload).orFail()).contains("retention.max_size");
        Files.writeString(config, Files.readString(config).replace("50GiB", "plenty"));
        assertThat(Program.run(reload).exitCode()).isEqualTo(2);

        relay.destroy();
        assertThat(relay.waitFor()).isZero();
    }

    @Test
    void anUpgradeRestartsEachRunningInstanceThoughOneFails() throws IOException {
        assertThat(runScript("prerm", "upgrade", "2")).isEmpty();
        assertThat(runScript("postinst", "configure", "1"))
                .containsExactly(
                        "daemon-reload",
                        "try-restart binlog-relay.service",
                        "try-restart binlog-relay@broken.service",
                        "try-restart binlog-relay@shard7.service",
                        "binlog-relay@broken.service is not running after the upgrade. See: journalctl -u binlog-relay@broken.service");
    }

    @Test
    void removalStopsAndDisablesTheInstancesAndAPurgeKeepsTheirBinlogs() throws IOException {
        Path binlog = write("var/lib/binlog-relay-shard7/binlog.000001", "");
        Path unused = Files.createDirectory(root.resolve("var/lib/binlog-relay-shard8"));

        assertThat(runScript("prerm", "remove"))
                .containsExactly(
                        "disable --now binlog-relay.service",
                        "stop binlog-relay@*.service",
                        "disable binlog-relay@.service");
        assertThat(runScript("postrm", "purge")).contains("The binlogs in " + binlog.getParent() + " were kept.");
        assertThat(binlog).exists();
        assertThat(unused).doesNotExist();
    }

    /** Returns what the script printed, and among that the arguments of each systemctl that would have changed something. */
    private List<String> runScript(String name, String... arguments) throws IOException {
        Files.createDirectories(root.resolve("run/systemd/system"));
        for (String program : List.of("getent", "install", "dpkg-statoverride", "sleep")) {
            stub(program, "");
        }
        stub("systemctl", """
                case $* in
                list-units*) printf 'binlog-relay@%s.service loaded active running Relay\\n' broken shard7 ;;
                is-active*) [ "$3" != binlog-relay@broken.service ] ;;
                *broken*) echo "$*" && false ;;
                *) echo "$*" ;;
                esac
                """);
        Path script = write(
                name,
                moved(Files.readString(
                        PROJECT.resolve("relay-server/src/dist/debian").resolve(name))));
        List<String> shell =
                List.of("env", "PATH=" + root.resolve("stubs") + ":/usr/bin:/bin", "sh", script.toString());
        return Program.run(joined(shell, List.of(arguments))).orFail().lines().toList();
    }

    private void stub(String program, String body) throws IOException {
        Files.setPosixFilePermissions(
                write("stubs/" + program, "#!/bin/sh\n" + body), PosixFilePermissions.fromString("rwx------"));
    }

    private String moved(String text) {
        return text.replaceAll("/(etc|var|run|usr/share)/", root + "/$1/");
    }

    private Path write(String name, String text) throws IOException {
        Files.createDirectories(root.resolve(name).getParent());
        return Files.writeString(root.resolve(name), text);
    }

    private String log() {
        return Program.text(lab.logFile("shard7"));
    }

    private static List<String> words(String unit, String key) {
        return unit.lines()
                .filter(line -> line.startsWith(key + "="))
                .flatMap(line -> Stream.of(line.substring(key.length() + 1).split(" ", -1)))
                .toList();
    }

    private static List<String> joined(List<String> first, List<String> second) {
        return Stream.concat(first.stream(), second.stream()).toList();
    }
}
