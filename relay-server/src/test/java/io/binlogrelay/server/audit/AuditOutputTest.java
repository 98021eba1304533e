package io.binlogrelay.server.audit;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.AuditFormat;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import org.apache.logging.log4j.core.LoggerContext;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** The recipe in docs/security.md for a file of the trail's own. */
class AuditOutputTest {
    private static final InstantSource CLOCK = InstantSource.system();

    private final Counters counters = new Counters();
    private final OperatorLog operatorLog = new OperatorLog(CLOCK);

    @TempDir
    Path folder;

    @AutoClose
    LoggerContext context;

    @Test
    void writesTheFile() throws IOException {
        open("").record(new AuditLine(AuditEvent.LOGIN));

        assertThat(folder.resolve("audit.log")).content().matches("\\S+ AUDIT event=\"login\" seq=1\n");
        assertThat(operatorLog.recent()).isEmpty();
        assertThat(counters.get(Counter.LOST_AUDIT_LINES)).isZero();
    }

    @Test
    void aFileThatCannotBeOpenedIsReportedAtOnce() throws IOException {
        Files.createDirectory(folder.resolve("audit.log"));

        AuditTrail trail = open("");

        assertThat(operatorLog.recent()).hasSize(1);
        assertLosesLines(trail, "could not open");
    }

    @Test
    void aFullDiskIsReported() throws IOException {
        assertLosesLines(open("appender.audit.fileName = /dev/full"), "/dev/full");
    }

    @Test
    void aTrailThatIsOffLosesNothing() throws IOException {
        Files.createDirectory(folder.resolve("audit.log"));

        open("logger.audit.level = off").record(new AuditLine(AuditEvent.LOGIN));

        assertThat(operatorLog.recent()).isEmpty();
        assertThat(counters.get(Counter.LOST_AUDIT_LINES)).isZero();
    }

    @Test
    void theFirstLineThatGetsOutAgainIsFollowedByTheCount() {
        List<String> written = new ArrayList<>();
        AuditTrail trail = new AuditTrail(
                AuditFormat.TEXT, CLOCK, Runnable::run, line -> !line.contains("dump") && written.add(line), counters);

        List.of(AuditEvent.DUMP_START, AuditEvent.DUMP_END, AuditEvent.LOGIN)
                .forEach(event -> trail.record(new AuditLine(event)));

        assertThat(written).hasSize(2).last().asString().endsWith("event=\"lines_lost\" lines=2");
    }

    private void assertLosesLines(AuditTrail trail, String cause) {
        trail.record(new AuditLine(AuditEvent.LOGIN));
        trail.record(new AuditLine(AuditEvent.LOGIN));

        assertThat(counters.get(Counter.LOST_AUDIT_LINES)).isEqualTo(2);
        assertThat(operatorLog.recent()).singleElement().asString().contains("ERROR", "audit trail", cause);
    }

    private AuditTrail open(String change) throws IOException {
        String recipe = Files.readString(Path.of("../docs/security.md"))
                .split("```properties")[1]
                .split("```")[0];
        String shipped = Files.readString(Path.of("../conf/log4j2.properties"));
        Path edited = Files.writeString(
                folder.resolve("log4j2.properties"),
                shipped.replaceAll("(?m)^appender\\.audit\\..*$", "")
                        + recipe.replace("/var/log/binlog-relay", folder.toString())
                        + change);
        context = new LoggerContext("recipe", null, edited.toUri());
        context.start();
        AuditOutput output = new AuditOutput(context.getLogger(AuditTrail.LOGGER), operatorLog, CLOCK);
        return new AuditTrail(AuditFormat.TEXT, CLOCK, Runnable::run, output::write, counters);
    }
}
