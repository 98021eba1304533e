package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.PrintWriter;
import java.io.StringWriter;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class TerminalTest {
    @Test
    void aTableAlignsItsColumnsAndEscapesControlCharacters() {
        assertThat(Terminal.table(List.of(List.of("User", "Lag"), List.of("é\n\u001b", ""))))
                .containsExactly("User           Lag", "é\\u000A\\u001B");
    }

    @Test
    void progressInALogIsALineEveryFewSeconds() {
        StringWriter log = new StringWriter();
        AtomicLong seconds = new AtomicLong();
        try (ProgressLine progress =
                new ProgressLine("Verifying", new PrintWriter(log), false, () -> seconds.get() * 1_000_000_000)) {
            for (int i = 0; i < 8; i++, seconds.incrementAndGet()) {
                progress.advance("binlog.000001", i * 128, 1024);
            }
        }

        assertThat(log.toString().lines())
                .containsExactly(
                        "Verifying: 0% of 1.0 KiB, at binlog.000001", "Verifying: 62% of 1.0 KiB, at binlog.000001");
    }
}
