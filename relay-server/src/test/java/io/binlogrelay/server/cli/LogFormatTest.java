package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.util.List;
import org.apache.logging.log4j.Level;
import org.apache.logging.log4j.core.Appender;
import org.apache.logging.log4j.core.LoggerContext;
import org.apache.logging.log4j.core.impl.Log4jLogEvent;
import org.apache.logging.log4j.message.SimpleMessage;
import org.junit.jupiter.api.Test;

/** The layout in conf/log4j2.properties, given text that a client chose. */
class LogFormatTest {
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
