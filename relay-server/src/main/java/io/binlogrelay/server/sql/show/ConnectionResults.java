package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.sql.state.Scope;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.SessionStatus.Registration;
import io.binlogrelay.server.status.Sessions;
import java.time.Duration;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.StringJoiner;

/** SHOW PROCESSLIST and SHOW REPLICAS. */
final class ConnectionResults {
    private ConnectionResults() {}

    static Reply processList(Sessions sessions, Scope scope) {
        Table table = new Table()
                .number("Id")
                .text("User", "Host", "db", "Command")
                .number("Time")
                .text("State", "Info");
        for (SessionStatus session : visible(sessions, scope)) {
            DumpStatus dump = session.dump();
            table.row(
                    session.connectionId(),
                    Objects.requireNonNullElse(session.user(), "unauthenticated user"),
                    new Endpoint(
                            session.address().getHostString(), session.address().getPort()),
                    session.database(),
                    command(session),
                    Math.max(0, Duration.between(session.since(), scope.now()).toSeconds()),
                    dump == null ? state(session.activity()) : state(dump),
                    dump == null ? null : progress(dump));
        }
        return table.reply();
    }

    /** As in MySQL, the clients that have registered as replicas. */
    static Reply replicas(boolean oldWording, long relayServerId, Sessions sessions, Scope scope) {
        Table table = new Table()
                .number(oldWording ? "Server_id" : "Server_Id")
                .text("Host")
                .number("Port", oldWording ? "Master_id" : "Source_Id")
                .text(oldWording ? "Slave_UUID" : "Replica_UUID");
        for (SessionStatus session : visible(sessions, scope)) {
            Registration registration = session.registration();
            DumpStatus dump = session.dump();
            if (registration != null) {
                table.row(
                        registration.serverId(),
                        registration.host(),
                        registration.port(),
                        relayServerId,
                        dump == null || dump.uuid() == null ? "" : dump.uuid());
            }
        }
        return table.reply();
    }

    private static List<SessionStatus> visible(Sessions sessions, Scope scope) {
        return sessions.list().stream()
                .filter(scope.session()::mayManage)
                .sorted(Comparator.comparingLong(SessionStatus::connectionId))
                .toList();
    }

    private static String command(SessionStatus session) {
        DumpStatus dump = session.dump();
        return switch (session.activity()) {
            case LOGIN -> "Connect";
            case IDLE -> "Sleep";
            case QUERY, PASS_THROUGH -> "Query";
            case DUMP -> dump != null && dump.byGtid() ? "Binlog Dump GTID" : "Binlog Dump";
        };
    }

    private static String state(SessionStatus.Activity activity) {
        return switch (activity) {
            case LOGIN -> "login";
            case IDLE -> "";
            case QUERY, DUMP -> "executing";
            case PASS_THROUGH -> "Waiting for the source";
        };
    }

    private static String state(DumpStatus dump) {
        return switch (dump.state()) {
            case STARTING -> "Finding where to start";
            case PARKED -> "Parked; waiting for the relay to catch up";
            case CATCHING_UP -> "Sending binlog event to replica";
            case BLOCKED -> "Waiting for the client to read";
            case CAUGHT_UP -> "Source has sent all binlog to replica; waiting for more updates";
        };
    }

    /** Fills the Info column, which MySQL leaves empty for a dump. */
    private static String progress(DumpStatus dump) {
        StringJoiner parts = new StringJoiner(", ").add("session " + dump.sessionId());
        if (!dump.file().isEmpty()) {
            parts.add("at " + dump.file() + ":" + dump.position());
        }
        if (dump.lagBytes() != null) {
            parts.add(dump.lagBytes() + " bytes behind");
        }
        if (!dump.note().isEmpty()) {
            parts.add(dump.note());
        }
        return parts.toString();
    }
}
