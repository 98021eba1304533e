package io.binlogrelay.server.sql;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.audit.AuditLine;
import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.netty.buffer.ByteBufUtil;
import java.util.List;
import java.util.Locale;
import java.util.Objects;
import java.util.Set;
import java.util.StringJoiner;
import java.util.function.UnaryOperator;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Puts one connection's admin statements, reads of events and refused statements into the audit trail. Thread-safe.
 *
 * <p>A statement's own text never goes there, since no rule finds the password in one that is malformed. A statement
 * that was understood is written anew from its parts, and any other is shown by its opening keywords.
 */
final class StatementAudit {

    /** Other accounts' grants, another's connection, a missing right, and what a relay does not run or prepare. */
    private static final Set<Integer> REFUSALS = Set.of(1044, 1095, ServerError.PRIVILEGE_MISSING, 1235, 1295);

    private static final int OPENING_BYTES = 64;
    private static final Pattern SPACE = Pattern.compile("\\s+");
    private static final Set<String> KEYWORDS = Set.of(SPACE.split("""
            ALTER BEGIN BINARY BINLOG CALL CHANGE CLONE CREATE DATABASE DATABASES DELETE DROP EVENTS EXECUTE FLUSH GLOBAL GRANT
            GRANTS INSERT KILL LOCK LOGS MASTER PASSWORD PREPARE PURGE RENAME REPLACE REPLICA REPLICATION RESET RESTART
            REVOKE SELECT SET SHOW SHUTDOWN SLAVE SOURCE START STOP TABLE TABLES TO TRANSACTION TRUNCATE UPDATE USER"""));

    // The columns of SHOW BINLOG EVENTS.
    private static final int LOG_NAME = 0;
    private static final int POS = 1;
    private static final int END_LOG_POS = 4;

    private final ClientAudit audit;

    StatementAudit(ClientAudit audit) {
        this.audit = audit;
    }

    /** @param sql the command, if it begins with this statement */
    void answered(Statement statement, byte @Nullable [] sql, Reply reply, Scope scope) {
        AuditEvent event = eventOf(statement, reply);
        if (event != null) {
            String text = Objects.requireNonNullElse(written(statement, scope), sql == null ? "..." : opening(sql));
            UnaryOperator<AuditLine> details =
                    line -> withResult(withRows(line.with("statement", text), statement, reply), reply);
            if (isFree(event, reply, scope)) {
                audit.recordWithinQuota(event, details);
            } else {
                audit.record(event, details);
            }
        }
    }

    /** For a command that failed as a whole, before any statement of it ran. */
    void failed(byte[] sql, Reply reply) {
        if (sql.length > 0) {
            audit.recordWithinQuota(
                    AuditEvent.STATEMENT_REFUSED, line -> withResult(line.with("statement", opening(sql)), reply));
        }
    }

    private static @Nullable AuditEvent eventOf(Statement statement, Reply reply) {
        if (statement instanceof Statement.Foreign || statement instanceof Statement.Invalid || isRefusal(reply)) {
            return AuditEvent.STATEMENT_REFUSED;
        }
        if (statement instanceof Statement.Admin || statement instanceof Statement.Kill) {
            return AuditEvent.ADMIN_STATEMENT;
        }
        boolean reads = statement instanceof Statement.ShowBinlogEvents || statement instanceof Statement.ShowSearch;
        return reads ? AuditEvent.EVENTS_READ : null;
    }

    /** Whether it neither read events nor used an admin's right. Any account may try KILL on its own connections. */
    private static boolean isFree(AuditEvent event, Reply reply, Scope scope) {
        return event == AuditEvent.ADMIN_STATEMENT
                ? !scope.session().account().admin()
                : !(reply instanceof Reply.Rows events) || events.rows().isEmpty();
    }

    private static boolean isRefusal(Reply reply) {
        return reply instanceof Reply.Failed failed
                && REFUSALS.contains(failed.error().code());
    }

    private static AuditLine withResult(AuditLine line, Reply reply) {
        if (reply instanceof Reply.Failed failed) {
            return line.with("result", "error")
                    .with("error", failed.error().code())
                    .with("reason", failed.error().message());
        }
        return line.with("result", "ok");
    }

    private static AuditLine withRows(AuditLine line, Statement statement, Reply reply) {
        if (statement instanceof Statement.ShowSearch && reply instanceof Reply.Rows found) {
            return line.with("rows", found.rows().size());
        }
        if (statement instanceof Statement.ShowBinlogEvents && reply instanceof Reply.Rows events) {
            List<List<@Nullable String>> rows = events.rows();
            if (!rows.isEmpty()) {
                List<@Nullable String> last = rows.get(rows.size() - 1);
                line.with("from", rows.get(0).get(LOG_NAME) + ":" + rows.get(0).get(POS))
                        .with("to", last.get(LOG_NAME) + ":" + last.get(END_LOG_POS));
            }
            long textBytes = rows.stream()
                    .flatMap(List::stream)
                    .mapToLong(value -> value == null ? 0 : ByteBufUtil.utf8Bytes(value))
                    .sum();
            line.with("events", rows.size()).with("bytes", textBytes);
        }
        return line;
    }

    /** Null for a statement that has no parts worth showing. */
    private static @Nullable String written(Statement statement, Scope scope) {
        if (statement instanceof Statement.ChangeSource change) {
            return changeSource(change);
        }
        if (statement instanceof Statement.ForgetConsumers forget) {
            return forget.text();
        }
        if (statement instanceof Statement.PurgeTo purge) {
            return "PURGE BINARY LOGS TO '" + purge.file() + "'";
        }
        if (statement instanceof Statement.PurgeBefore purge) {
            return "PURGE BINARY LOGS BEFORE '" + valueOf(purge.time(), scope) + "'";
        }
        if (statement instanceof Statement.Kill kill) {
            return (kill.queryOnly() ? "KILL QUERY " : "KILL ") + valueOf(kill.connectionId(), scope);
        }
        if (statement instanceof Statement.ShowBinlogEvents show) {
            return "SHOW BINLOG EVENTS" + (show.file() == null ? "" : " IN '" + show.file() + "'") + " FROM "
                    + show.position();
        }
        if (statement instanceof Statement.ShowSearch show) {
            return search(show, scope);
        }
        if (statement instanceof Statement.StartReplica) {
            return "START REPLICA";
        }
        if (statement instanceof Statement.StopReplica) {
            return "STOP REPLICA";
        }
        if (statement instanceof Statement.ReloadConfig) {
            return "RELOAD CONFIG";
        }
        if (statement instanceof Statement.NewGeneration) {
            return "START REPLICA NEW GENERATION";
        }
        return statement instanceof Statement.ResetReplicaAll ? "RESET REPLICA ALL" : null;
    }

    private static String search(Statement.ShowSearch show, Scope scope) {
        return "SHOW BINLOG " + show.kind().name().replace('_', ' ')
                + (show.tables().isEmpty() ? "" : " TABLE '" + String.join("', '", show.tables()) + "'")
                + (show.operations().isEmpty() ? "" : " OP " + String.join(", ", show.operations()))
                + (show.since() == null ? "" : " SINCE '" + valueOf(show.since(), scope) + "'")
                + (show.until() == null ? "" : " UNTIL '" + valueOf(show.until(), scope) + "'")
                + (show.minRows() == 0 ? "" : " MIN ROWS " + show.minRows())
                + (show.limit() == 0 ? "" : " LIMIT " + show.limit());
    }

    private static String changeSource(Statement.ChangeSource change) {
        StringJoiner options = new StringJoiner(", ", "CHANGE REPLICATION SOURCE TO ", "");
        if (change.host() != null) {
            options.add("SOURCE_HOST = '" + change.host() + "'");
        }
        if (change.port() != null) {
            options.add("SOURCE_PORT = " + change.port());
        }
        if (change.user() != null) {
            options.add("SOURCE_USER = '" + change.user() + "'");
        }
        if (change.password() != null) {
            options.add("SOURCE_PASSWORD = <secret>");
        }
        return options.toString();
    }

    private static String valueOf(Expression expression, Scope scope) {
        try {
            return Objects.requireNonNullElse(
                    scope.evaluator().evaluate(expression).text(), "NULL");
        } catch (SqlException noValue) {
            return "...";
        }
    }

    private static String opening(byte[] sql) {
        String start = new String(sql, 0, Math.min(sql.length, OPENING_BYTES), ISO_8859_1);
        Stream<String> keywords =
                SPACE.splitAsStream(start.strip().toUpperCase(Locale.ROOT)).takeWhile(KEYWORDS::contains);
        return Stream.concat(keywords, Stream.of("...")).collect(Collectors.joining(" "));
    }
}
