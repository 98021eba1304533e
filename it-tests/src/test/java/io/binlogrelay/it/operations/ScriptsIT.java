package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** The scripts on a bare machine: a PATH with little more than a shell, and an apt-get that only pretends. */
class ScriptsIT {
    @AutoClose
    final Lab lab = new Lab();

    private final Path bin = lab.folder("bin");

    @BeforeEach
    void makeABareMachine() throws IOException {
        for (String tool : List.of("bash", "env", "dirname", "sed", "sort", "paste", "cat", "cp", "grep")) {
            Files.createSymbolicLink(bin.resolve(tool), Program.find(tool).orElseThrow());
        }
        stub("id", "echo 1000");
        stub("sudo", "echo sudo; exec \"$@\"");
        stub("micromamba", "");
        stub("packaged-javac", "echo javac 17.0.1");
        stub("packaged-mvn", "echo mvn \"$@\"; exit 7");
        stub(
                "apt-get",
                "echo apt-get \"$@\"; [ $1 = update ] || for p in javac mvn; do cp \"${0%/*}/packaged-$p\" \"${0%/*}/$p\"; done");
    }

    @Test
    void ciSaysWhatItWillInstallThenInstallsItThenBuilds() {
        assertThat(run(".ci/run"))
                .containsSubsequence(
                        "This run installs:",
                        "chromium",
                        "default-jdk-headless",
                        "conda-forge",
                        "sudo",
                        "apt-get install",
                        "chromium",
                        "default-jdk-headless",
                        "mvn -B -Plint verify --no-transfer-progress")
                .doesNotContain("percona", "Flink");
    }

    @Test
    void eachScriptGetsOnlyWhatItNeeds() {
        assertThat(run("scripts/demo")).contains("--no-install-recommends default-jdk-headless maven procps\n");
        assertThat(run("scripts/bench"))
                .contains("--no-install-recommends age gcc")
                .doesNotContain("chromium");
        assertThat(run("scripts/soak", "mysql"))
                .containsSubsequence("Flink", "apt-get install", "npm", "percona-toolkit");
        assertThat(run("scripts/soak", "fuzz")).doesNotContain("apt-get");
        assertThat(run("scripts/test", "-DskipITs"))
                .containsSubsequence("--no-install-recommends age zstd\n", "verify -DskipITs");
    }

    @Test
    void helpInstallsNothing() {
        assertThat(run("scripts/test", "--help")).contains("--it NAME").doesNotContain("apt-get install");
        assertThat(run("scripts/demo", "-h")).contains("--keep").doesNotContain("apt-get install");
    }

    @Test
    void theDemoRefusesWrongOptionsBeforeItInstalls() {
        assertThat(run("scripts/demo", "--fail")).isEqualTo("Unknown argument --fail. See scripts/demo --help\n");
        assertThat(run("scripts/demo", "--archive", "--keep", "--failover"))
                .isEqualTo("Give --failover or --archive, not both.\n");
    }

    @Test
    void withoutAWayToMysqlItStopsBeforeInstalling() throws IOException {
        Files.delete(bin.resolve("micromamba"));

        assertThat(run("scripts/test"))
                .contains("Put micromamba, mamba or conda on the PATH")
                .doesNotContain("apt-get");
    }

    @Test
    void withoutAptItNamesThePackagesAndCanBeToldToGoOn() throws IOException {
        run("scripts/demo");
        Files.delete(bin.resolve("apt-get"));

        assertThat(run("scripts/test"))
                .containsSubsequence("has no apt-get", "chromium")
                .doesNotContain("verify");
        assertThat(run("env", "BINLOG_RELAY_INSTALL=no", "scripts/test"))
                .containsSubsequence("are missing", "chromium", "verify");
    }

    /** Both outputs, in the order of their lines. */
    private String run(String... command) {
        List<String> all = new ArrayList<>(List.of("env", "-i", "PATH=" + bin, "HOME=" + bin, "env"));
        all.addAll(List.of(command));
        return Program.run(new ProcessBuilder(all)
                        .directory(Folders.project().toFile())
                        .redirectErrorStream(true))
                .out();
    }

    private void stub(String program, String body) throws IOException {
        Files.setPosixFilePermissions(
                Files.writeString(bin.resolve(program), "#!/bin/sh\n" + body + "\n"),
                PosixFilePermissions.fromString("rwx------"));
    }
}
