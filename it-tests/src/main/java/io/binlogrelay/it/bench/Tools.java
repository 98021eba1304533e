package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import java.nio.file.Path;

/** The programs that the benchmark runs: its two in C, and the relay as its tarball installs it. */
record Tools(Path load, Path limit, Path launcher) {
    static Tools install(Path folder) {
        Folders.unpackTarball(folder);
        // As the .deb does. Otherwise the first relay would make the archive beside a measurement.
        ProcessBuilder prepare =
                new ProcessBuilder(folder.resolve("bin/binlog-relay").toString(), "prepare");
        prepare.environment().put("JAVA_HOME", System.getProperty("java.home"));
        System.err.print(Program.run(prepare).err());
        return new Tools(compile("load", folder), compile("limit", folder), folder.resolve("bin/binlog-relay"));
    }

    private static Path compile(String name, Path folder) {
        Path source = Folders.project().resolve("it-tests/src/main/c/" + name + ".c");
        Path program = folder.resolve(name);
        Program.run("gcc", "-O2", "-o", program.toString(), source.toString(), "-lssl", "-lcrypto", "-lz", "-lzstd")
                .orFail();
        return program;
    }
}
