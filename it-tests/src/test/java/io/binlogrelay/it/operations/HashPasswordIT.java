package io.binlogrelay.it.operations;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class HashPasswordIT {

    /** Of "pässword", by {@code printf pässword | openssl sha256 -binary | openssl sha256}, and likewise with sha1. */
    private static final String HASH = "double-sha:7c290a01ce0ade641bb37945a26fde8a74eecd97dbc97fed5a4f07906061a5c3:"
            + "809d64d632eb9bab610456b482d94c2e267965c8";

    @AutoClose
    final Lab lab = new Lab();

    final Relay relay = lab.relay(1).env("LC_ALL", "C");

    @Test
    void readsOneLineOfUtf8AndWarnsOfAShortPassword() {
        Program.Result result = relay.cliWithInput("pässword\r\n", "hash-password");

        assertThat(result.orFail()).isEqualTo(HASH + "\n");
        assertThat(result.err()).contains("so short a password");
    }

    @Test
    void refusesNoPasswordAndSeveral() {
        for (String input : List.of("", "one\ntwo\n")) {
            assertThat(relay.cliWithInput(input, "hash-password"))
                    .extracting(Program.Result::exitCode, Program.Result::out)
                    .containsExactly(1, "");
        }
    }

    @Test
    void aTerminalIsAskedTwiceAndShowsNothingEvenIfTheOutputIsCaptured() throws IOException {
        Path hash = lab.folder("terminal").resolve("hash");

        assertThat(type("same", hash, "pässword", "pässword")).doesNotContain("ssword\r", "pä");
        assertThat(Program.text(hash)).isEqualTo(HASH + "\n");

        assertThat(type("other", hash, "pässword", "passwort")).contains("differ");
        assertThat(Program.text(hash)).isEmpty();
    }

    /** Runs the command in a pseudo-terminal, and returns all that it showed. */
    private String type(String name, Path output, String first, String second) throws IOException {
        Path java = Path.of(System.getProperty("java.home"), "bin", "java");
        String command = "'%s' -jar '%s' hash-password >'%s'".formatted(java, Relay.jar(), output);
        Path screen = output.resolveSibling(name);
        Process terminal = new ProcessBuilder("script", "--quiet", "--echo=always", "--command", command, "/dev/null")
                .redirectOutput(screen.toFile())
                .start();
        try {
            for (List<String> step : List.of(List.of("Password: ", first), List.of("Again: ", second))) {
                lab.await(
                        "the prompt " + step.get(0), () -> Program.text(screen).contains(step.get(0)));
                terminal.getOutputStream().write((step.get(1) + "\n").getBytes(UTF_8));
                terminal.getOutputStream().flush();
            }
            lab.await("the command to end", () -> !terminal.isAlive());
            return Program.text(screen);
        } finally {
            terminal.destroyForcibly();
        }
    }
}
