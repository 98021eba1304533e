package io.binlogrelay.server.downstream.command;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.audit.AuditLine;
import io.binlogrelay.server.audit.ClientAudit;
import io.binlogrelay.server.audit.DumpAudit;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Puts the commands that are refused before they become a statement or a dump into the audit trail. */
final class CommandAudit {

    private static final int SHUTDOWN = 0x08;
    private static final int DEBUG = 0x0d;
    private static final int CHANGE_USER = 0x11;
    private static final Map<Integer, String> NAMES = Map.of(
            CommandCode.QUERY,
            "COM_QUERY",
            CommandCode.REFRESH,
            "COM_REFRESH",
            SHUTDOWN,
            "COM_SHUTDOWN",
            DEBUG,
            "COM_DEBUG",
            CHANGE_USER,
            "COM_CHANGE_USER");

    private final ClientAudit audit;

    CommandAudit(ClientAudit audit) {
        this.audit = audit;
    }

    void refused(Packet command, ServerError error) {
        if (command.type() != CHANGE_USER) {
            refused(command.type(), error);
            return;
        }
        // The name ends at a zero byte. What follows proves a password, so without that byte nothing is shown.
        String body = new String(command.payload(), 1, command.payload().length - 1, UTF_8);
        String user = AuditLine.claimedName(body.substring(0, Math.max(body.indexOf(0), 0)));
        audit.recordWithinQuota(
                AuditEvent.LOGIN_REFUSED,
                line -> line.with("cause", "change_user").with("new_account", user));
    }

    /** @param type -1 if it is not known */
    void refused(int type, ServerError error) {
        if (type == CommandCode.BINLOG_DUMP || type == CommandCode.BINLOG_DUMP_GTID) {
            DumpAudit.rejected(audit, error);
            return;
        }
        String name = type < 0 ? null : NAMES.getOrDefault(type, "0x%02x".formatted(type));
        audit.recordWithinQuota(
                AuditEvent.COMMAND_REFUSED,
                line -> line.with("command", name).with("error", error.code()).with("reason", error.message()));
    }

    /** Call before closing the connection, so that the end of its dump is not put down to the client. */
    void willClose(@Nullable String reason) {
        audit.willClose(DumpAudit.Ending.CLOSED, reason);
    }
}
