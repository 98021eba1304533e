package io.binlogrelay.server.sql.syntax;

import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** What follows SHOW. */
final class ShowParser {
    private static final long FIRST_EVENT_OFFSET = 4;

    private final TokenReader in;
    private final ExpressionParser expressions;

    ShowParser(TokenReader in, ExpressionParser expressions) {
        this.in = in;
        this.expressions = expressions;
    }

    Statement statement() {
        if (Stream.of("BINARY", "MASTER", "BINLOG", "RELAY", "REPLICA", "REPLICAS", "SLAVE", "ALL")
                .anyMatch(in::at)) {
            in.claim();
            return replication();
        }
        if (in.accept("FULL") || in.at("PROCESSLIST")) {
            in.expect("PROCESSLIST");
            in.claim();
            return new Statement.ShowProcessList();
        }
        if (in.accept("GRANTS")) {
            return new Statement.ShowGrants(in.accept("FOR") ? user() : null);
        }
        if (in.accept("STORAGE") || in.at("ENGINES")) {
            in.expect("ENGINES");
            return new Statement.ShowEngines();
        }
        boolean errors = in.accept("ERRORS");
        if (errors || in.accept("WARNINGS")) {
            return new Statement.ShowWarnings(errors, in.limit());
        }
        boolean global = in.accept("GLOBAL");
        if (!global) {
            in.accept("SESSION", "LOCAL");
        }
        if (in.accept("VARIABLES")) {
            in.claim();
            return new Statement.ShowVariables(global, filter());
        }
        if (in.accept("STATUS")) {
            in.claim();
            return new Statement.ShowStatus(global, filter());
        }
        throw SqlException.unsupported("binlog-relay does not know this SHOW statement");
    }

    private Statement replication() {
        if (in.accept("BINARY", "MASTER")) {
            if (in.accept("LOGS")) {
                return new Statement.ShowBinaryLogs();
            }
            in.accept("LOG");
            in.expect("STATUS");
            return new Statement.ShowBinaryLogStatus();
        }
        if (in.accept("BINLOG")) {
            if (!in.accept("EVENTS")) {
                return new SearchParser(in, expressions).statement();
            }
            String file = in.accept("IN") ? in.string() : null;
            long position = in.accept("FROM") ? Math.max(in.integer(), FIRST_EVENT_OFFSET) : FIRST_EVENT_OFFSET;
            return new Statement.ShowBinlogEvents(file, position, in.limit());
        }
        if (in.accept("RELAY")) {
            in.expect("GENERATIONS");
            return new Statement.ShowGenerations();
        }
        if (in.accept("REPLICAS")) {
            return new Statement.ShowReplicas(false);
        }
        boolean oldWording = in.accept("SLAVE");
        if (!oldWording) {
            in.expect("REPLICA");
        }
        if (in.accept("HOSTS")) {
            return new Statement.ShowReplicas(oldWording);
        }
        in.expect("STATUS");
        ControlParser.defaultChannel(in);
        return new Statement.ShowReplicaStatus(oldWording);
    }

    private @Nullable String user() {
        if (in.accept("CURRENT_USER")) {
            if (in.accept("(")) {
                in.expect(")");
            }
            return null;
        }
        String user = in.nameOrString();
        in.userVariable(); // The host, which is written like one. Relay accounts have none.
        return user;
    }

    private @Nullable Expression filter() {
        if (in.accept("LIKE")) {
            return new Expression.Call(
                    "like", List.of(new Expression.Column("variable_name"), Expression.Literal.string(in.string())));
        }
        return in.accept("WHERE") ? expressions.expression() : null;
    }
}
