package io.binlogrelay.server.audit;

import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.OperatorLog;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import org.apache.logging.log4j.LoggingException;
import org.apache.logging.log4j.core.Logger;
import org.apache.logging.log4j.core.appender.AbstractOutputStreamAppender;
import org.apache.logging.log4j.core.config.LoggerConfig;
import org.apache.logging.log4j.core.util.Throwables;

/**
 * Hands lines to Log4j, and tells the operator when they go nowhere. Log4j itself carries on without an appender that
 * it could not open, and reports a failed write only if the appender has {@code ignoreExceptions = false}. One thread at
 * a time.
 */
public final class AuditOutput {

    private static final Duration WARNING_INTERVAL = Duration.ofMinutes(10);

    private final Logger logger;
    private final OperatorLog operatorLog;
    private final InstantSource clock;

    private Instant nextWarning = Instant.MIN;

    /** Warns at once if the logger has no appender. */
    public AuditOutput(Logger logger, OperatorLog operatorLog, InstantSource clock) {
        this.logger = logger;
        this.operatorLog = operatorLog;
        this.clock = clock;
        checkAppender();
    }

    /** May block. False if the line is lost; one that the operator has turned off is not. */
    public boolean write(String line) {
        try {
            logger.info(line);
            return checkAppender();
        } catch (LoggingException e) {
            warn("cannot write to " + destination() + ": " + Reason.of(Throwables.getRootCause(e)));
            return false;
        }
    }

    /** Log4j names the manager of a file after the file. */
    private String destination() {
        return logger.getAppenders().values().stream()
                .map(appender -> appender instanceof AbstractOutputStreamAppender<?> stream
                        ? stream.getManager().getName()
                        : "the appender " + appender.getName())
                .findFirst()
                .orElse("the log");
    }

    private boolean checkAppender() {
        for (LoggerConfig each = logger.get(); each != null; each = each.isAdditive() ? each.getParent() : null) {
            if (!logger.isInfoEnabled() || !each.getAppenders().isEmpty()) {
                return true;
            }
        }
        warn("Log4j could not open its appender. The start of the log says why; correct that and restart");
        return false;
    }

    private void warn(String cause) {
        Instant now = clock.instant();
        if (!now.isBefore(nextWarning)) {
            nextWarning = now.plus(WARNING_INTERVAL);
            operatorLog.error("The audit trail is losing its lines: " + cause);
        }
    }
}
