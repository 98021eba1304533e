package io.binlogrelay.it.http;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import java.nio.file.Path;
import java.util.stream.Stream;

/** Prometheus' own checker. */
final class Promtool {
    private Promtool() {}

    static ProcessBuilder command(String... arguments) {
        Path promtool = Program.find("promtool")
                .orElseThrow(() -> new IllegalStateException("no promtool on PATH; install Debian's prometheus"));
        return new ProcessBuilder(Stream.concat(Stream.of(promtool.toString()), Stream.of(arguments))
                        .toList())
                .directory(Folders.project().toFile());
    }
}
