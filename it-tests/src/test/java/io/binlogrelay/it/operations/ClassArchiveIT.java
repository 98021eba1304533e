package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.api.Assumptions.assumeTrue;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.FileTime;
import java.nio.file.attribute.PosixFilePermission;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.api.parallel.ExecutionMode;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The launcher's class-data archive. Making one takes seconds, so the tests share it and undo what they change. */
@Execution(ExecutionMode.SAME_THREAD)
class ClassArchiveIT {
    private static final String JAVA_HOME = System.getProperty("java.home");
    private static final String FROM_ARCHIVE = " source: shared objects file";

    @AutoClose
    static final Lab LAB = new Lab();

    private static Path home;
    private static Path archive;

    @BeforeAll
    static void survivesAKilledMakerAndTwoAtOnce() throws Exception {
        home = install("shared");
        Process killed = launcher(home, Map.of(), "prepare").start();
        LAB.await(
                "a draft",
                () -> !entries(home, "work-.*").isEmpty() && killed.children().count() > 0);
        List<ProcessHandle> children = killed.descendants().toList();
        killed.destroyForcibly().waitFor();
        children.forEach(ProcessHandle::destroyForcibly);
        assertThat(usesArchive(Map.of())).isFalse();

        var other = CompletableFuture.supplyAsync(() -> Program.run(launcher(home, Map.of(), "prepare")));
        String said = Program.run(launcher(home, Map.of(), "prepare")).orFail();

        assertThat(other.get().orFail()).isEqualTo(said);
        assertThat(entries(home, "(?!lock).*")).hasSize(2);
        archive = entries(home, ".*\\.jsa").get(0);
    }

    @Test
    void holdsTheClassesOfAStartAndOfStatus() throws IOException {
        Path loaded = LAB.folder("serve").resolve("classes");
        try (Relay relay = LAB.relay(LAB.source())
                .through(home.resolve("bin/binlog-relay"))
                .jvmFlags("-Xlog:class+load:file=" + loaded)
                .start()) {
            relay.awaitSyncer("streaming");
            ProcessBuilder status = launcher(home, Map.of("BINLOG_RELAY_OPTS", "-Xlog:class+load"), "status");
            status.command().addAll(List.of("--config", relay.writeConfig().toString()));
            assertThat(Program.run(status).orFail())
                    .contains(".StatusSummary" + FROM_ARCHIVE)
                    .doesNotContain("org.apache.logging", "io.netty.util.");
            relay.stop();
        }

        List<String> lines = Files.readAllLines(loaded);
        assertThat(lines).anyMatch(line -> line.endsWith(".StoreAppender" + FROM_ARCHIVE));
        assertThat(lines.stream().filter(line -> line.endsWith("binlog-relay.jar")))
                .hasSizeLessThan(lines.size() / 20);
    }

    @Test
    void isNotUsedForAnotherJarOfTheSameSizeAndTime() throws IOException {
        Path jar = home.resolve("lib/binlog-relay.jar");
        FileTime time = Files.getLastModifiedTime(jar);
        byte[] original = Files.readAllBytes(jar);
        byte[] changed = original.clone();
        // The first entry's time, which nothing reads.
        changed[10] ^= 1;

        Files.setLastModifiedTime(Files.write(jar, changed), time);
        boolean usedForChanged = usesArchive(Map.of());
        Files.setLastModifiedTime(Files.write(jar, original), time);

        assertThat(usedForChanged).isFalse();
        assertThat(usesArchive(Map.of())).isTrue();
    }

    @Test
    @Tag("soak")
    void isNotUsedOnceDamagedAndIsMadeAgain() throws IOException {
        byte[] damaged = Files.readAllBytes(archive);
        Arrays.fill(damaged, damaged.length / 2, damaged.length / 2 + 65_536, (byte) 1);
        Set<PosixFilePermission> mode = Files.getPosixFilePermissions(archive);
        Files.delete(archive);
        Files.setPosixFilePermissions(Files.write(archive, damaged), mode);
        boolean used = usesArchive(Map.of());

        Program.run(launcher(home, Map.of(), "prepare")).orFail();

        assertThat(used).isFalse();
        assertThat(usesArchive(Map.of())).isTrue();
    }

    @Test
    void isNotUsedForAnotherJava() throws IOException {
        Path jdk = LAB.folder("jdk");
        Files.createSymbolicLink(jdk.resolve("lib"), Path.of(JAVA_HOME, "lib"));
        Path java = Files.createDirectory(jdk.resolve("bin")).resolve("java");
        Files.writeString(java, "#!/bin/sh\nexec '" + JAVA_HOME + "/bin/java' \"$@\"\n");
        assertThat(java.toFile().setExecutable(true)).isTrue();

        assertThat(usesArchive(Map.of("JAVA_HOME", jdk.toString()))).isFalse();
    }

    @Test
    void isNotUsedIfOthersMayWriteItOrItsFolder() throws IOException {
        for (Path path : List.of(archive, archive.getParent())) {
            for (var right : List.of(PosixFilePermission.GROUP_WRITE, PosixFilePermission.OTHERS_WRITE)) {
                Set<PosixFilePermission> mode = Files.getPosixFilePermissions(path);
                Set<PosixFilePermission> wider = new HashSet<>(mode);
                wider.add(right);
                Files.setPosixFilePermissions(path, wider);
                boolean used = usesArchive(Map.of());
                Files.setPosixFilePermissions(path, mode);

                assertThat(used).as("%s on %s", right, path).isFalse();
            }
        }
    }

    @Test
    void isNotUsedFromAnotherUsersFolder() throws IOException {
        assumeTrue(System.getProperty("user.name").equals("root"), "only root can give a folder away");
        Files.setAttribute(archive.getParent(), "unix:uid", 65534);
        boolean used = usesArchive(Map.of());
        Files.setAttribute(archive.getParent(), "unix:uid", 0);

        assertThat(used).isFalse();
    }

    @Test
    void isFoundInTheServicesCacheFolder() throws IOException {
        Path cache = LAB.folder("cache");
        Program.run("chmod", "755", cache.toString()).orFail();
        Map<String, String> environment = Map.of("CACHE_DIRECTORY", cache.toString());
        Path moved = Files.move(archive.getParent(), cache.resolve("class-data"));
        boolean used = usesArchive(environment);
        Program.run("chmod", "777", cache.toString()).orFail();
        boolean usedFromOpenFolder = usesArchive(environment);
        Files.move(moved, archive.getParent());

        assertThat(used).isTrue();
        assertThat(usedFromOpenFolder).isFalse();
    }

    @Test
    void isLeftOutInSilenceIfTheFlagsDoNotSuitIt() throws IOException {
        assertThat(usesArchive(Map.of("BINLOG_RELAY_OPTS", "-XX:ObjectAlignmentInBytes=16")))
                .isFalse();
    }

    @Test
    void serveBeginsOneByItselfAndLeavesNothingWhenItStops() throws IOException {
        Path fresh = install("fresh");
        try (Relay relay = LAB.relay(Ports.claim())
                .through(fresh.resolve("bin/binlog-relay"))
                .launch()
                .awaitListening()) {
            ProcessHandle process = ProcessHandle.of(relay.pid()).orElseThrow();
            LAB.await("a maker", () -> process.children().count() > 0);
            List<ProcessHandle> makers = process.children().toList();

            relay.stop();

            assertThat(makers).noneMatch(ProcessHandle::isAlive);
            assertThat(entries(fresh, "work-.*")).isEmpty();
            assertThat(relay.log()).doesNotContain("no faster");
        }
    }

    /** As when both were killed for lack of memory, which would then happen at every start. */
    @Test
    @Tag("soak")
    void serveDoesNotTryAgainAfterItWasKilledWithItsMaker() throws IOException {
        try (Relay relay = LAB.relay(Ports.claim())
                .through(install("killed").resolve("bin/binlog-relay"))
                .jvmFlags("-XX:MinHeapFreeRatio=60") // Above the launcher's own maximum, which must give way.
                .launch()
                .awaitListening()) {
            ProcessHandle process = ProcessHandle.of(relay.pid()).orElseThrow();
            LAB.await("a maker", () -> process.children().count() > 0);
            List<ProcessHandle> makers = process.children().toList();
            relay.kill();
            makers.forEach(ProcessHandle::destroyForcibly);

            relay.launch();

            LAB.await("the advice", () -> relay.log().contains("after `binlog-relay prepare`"));
        }
    }

    @ParameterizedTest
    @CsvSource({
        "BINLOG_RELAY_OPTS, -XX:-UseGCOverheadLimit -XX:MaxGCPauseMillis=50,  G1",
        "BINLOG_RELAY_OPTS, -XX:+UseParallelGC,                               Parallel",
        "_JAVA_OPTIONS,     -XX:+UseSerialGC,                                 Serial"
    })
    void serveUsesG1EvenOnOneCoreUnlessAnotherCollectorIsNamed(String variable, String flags, String collector) {
        ProcessBuilder help =
                launcher(home, Map.of(variable, flags + " -XX:ActiveProcessorCount=1 -Xlog:gc -Xshare:auto"), "serve");
        help.command().add("--help");

        assertThat(Program.run(help).orFail()).contains("Using " + collector);
    }

    /** Runs {@code --version}, which must print its one line and nothing else either way. */
    private static boolean usesArchive(Map<String, String> environment) throws IOException {
        Path loaded = Files.createTempDirectory(home, "log").resolve("classes");
        ProcessBuilder version = launcher(home, environment, "--version");
        version.environment().merge("BINLOG_RELAY_OPTS", " -Xlog:class+load:file=" + loaded, String::concat);
        Program.Result result = Program.run(version);

        assertThat(result.orFail()).matches("binlog-relay \\S+\n");
        assertThat(result.err()).isEmpty();
        String classes = Files.readString(loaded);
        assertThat(classes).contains(".cli.Main source").doesNotContain("picocli.CommandLine$Model");
        return classes.contains(".cli.Main" + FROM_ARCHIVE);
    }

    private static ProcessBuilder launcher(Path installed, Map<String, String> environment, String command) {
        ProcessBuilder builder =
                new ProcessBuilder(installed.resolve("bin/binlog-relay").toString(), command);
        builder.environment().keySet().retainAll(Set.of("PATH"));
        builder.environment().put("JAVA_HOME", JAVA_HOME);
        builder.environment().putAll(environment);
        return builder;
    }

    private static Path install(String name) throws IOException {
        Path folder = LAB.folder(name);
        Folders.unpackTarball(folder);
        return folder;
    }

    private static List<Path> entries(Path installed, String pattern) {
        Path folder = installed.resolve("lib/class-data");
        String[] names = folder.toFile().list((parent, name) -> name.matches(pattern));
        return names == null ? List.of() : Stream.of(names).map(folder::resolve).toList();
    }
}
