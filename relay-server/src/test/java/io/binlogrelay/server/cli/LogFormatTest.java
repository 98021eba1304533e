package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.storage.local.LocalSegmentReader;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.IntStream;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.config.Configuration;
import org.apache.logging.log4j.core.config.ConfigurationFactory;
import org.apache.logging.log4j.core.impl.Log4jLogEvent;
import org.apache.logging.log4j.message.SimpleMessage;
import org.junit.jupiter.api.Test;

/** The layout in conf/log4j2.properties, given text that a client chose. */
class LogFormatTest {
    @Test
    void noMessageAndNoStackTracePassesForAnAuditLine() {
        String forged = "2026-03-01T12:00:00.000Z AUDIT event=\"login\" seq=9";

        assertThat(format("user " + forged, new IOException(forged)))
                .doesNotContain("AUDIT")
                .contains("\\u0041UDIT");
    }

    @Test
    void keepsAMessageOnOneLineWithItsControlCharactersEscaped() {
        assertThat(format("user \"é\r\nERROR forged\u001b[2J\u009b\" ${env:HOME}", null))
                .isEqualTo("1970-01-01T00:00:01.000Z WARN  Login: "
                        + "user \"é\\r\\nERROR forged\\u001B[2J\\u009B\" ${env:HOME}\n");
    }

    @Test
    void indentsEveryLineOfAStackTrace() {
        List<String> lines = format("failed", new IOException("bad\n2030-01-01 forged\u001b\r"))
                .lines()
                .toList();

        assertThat(lines.get(2)).isEqualTo("    2030-01-01 forged??");
        assertThat(lines.subList(1, lines.size())).allMatch(line -> line.startsWith("    "));
    }

    @Test
    void limitsUnforeseenErrorsButNotTheRelaysEvents() {
        Configuration loaded = ConfigurationFactory.getInstance()
                .getConfiguration(
                        null, "own", Path.of("../conf/log4j2.properties").toUri());
        loaded.initialize();

        assertThat(passed(loaded, "io.binlogrelay.server.http.Routes", Level.ERROR))
                .isBetween(20L, 99L);
        assertThat(passed(loaded, "io.netty.channel.DefaultChannelPipeline", Level.WARN))
                .isBetween(20L, 99L);
        assertThat(passed(loaded, LocalSegmentReader.class.getName(), Level.WARN))
                .isBetween(20L, 99L);
        assertThat(passed(loaded, "relay", Level.ERROR)).isEqualTo(100);
    }

    /** How many of 100 lines get past the logger's filters. */
    private static long passed(Configuration config, String logger, Level level) {
        Log4jLogEvent event = Log4jLogEvent.newBuilder().setLevel(level).build();
        return IntStream.range(0, 100)
                .filter(i -> !config.getLoggerConfig(logger).isFiltered(event))
                .count();
    }

    private static String format(String message, Throwable thrown) {
        Appender appender = LoggerContext.getContext(false).getConfiguration().getAppender("stderr");
        Log4jLogEvent event = Log4jLogEvent.newBuilder()
                .setTimeMillis(1000)
                .setLoggerName("io.binlogrelay.Login")
                .setLevel(Level.WARN)
                .setMessage(new SimpleMessage(message))
                .setThrown(thrown)
                .build();
        return new String(appender.getLayout().toByteArray(event), UTF_8);
    }
}
