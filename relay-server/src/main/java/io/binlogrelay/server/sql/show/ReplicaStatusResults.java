package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.config.SourceConfig.SslMode;
import io.binlogrelay.server.sql.eval.GtidValues;
import io.binlogrelay.server.sql.eval.Times;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.log.Binlogs.Head;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import java.time.Duration;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * SHOW REPLICA STATUS: the syncer in MySQL's columns and order, then in five of the relay's own. What is stored counts
 * as both received and executed.
 */
final class ReplicaStatusResults {
    private static final DateTimeFormatter ERROR_TIME =
            DateTimeFormatter.ofPattern("uuMMdd HH:mm:ss", Locale.ROOT).withZone(ZoneOffset.UTC);

    private final Table table = new Table();
    private final List<@Nullable Object> cells = new ArrayList<>();
    private final boolean oldWording;
    private final SyncerStatus syncer;
    private final SourceConfig source;
    private final Head head;
    private final Map<String, String> sourceVariables;

    private ReplicaStatusResults(boolean oldWording, SyncerStatus syncer, SourceConfig source, Binlogs log) {
        this.oldWording = oldWording;
        this.syncer = syncer;
        this.source = source;
        this.head = log.head();
        this.sourceVariables = log.sourceVariables();
    }

    static Reply of(boolean oldWording, SyncerStatus syncer, SourceConfig source, Binlogs log) {
        ReplicaStatusResults status = new ReplicaStatusResults(oldWording, syncer, source, log);
        status.positions(
                log.localFiles().stream().mapToLong(Binlogs.LogFile::sizeBytes).sum());
        status.linkAndErrors();
        status.identityAndGtids();
        status.relayColumns();
        return status.table.row(status.cells.toArray()).reply();
    }

    private void positions(long storedBytes) {
        text("Replica_IO_State", ioState());
        text("Source_Host", syncer.source().host());
        text("Source_User", syncer.user());
        number("Source_Port", syncer.source().port());
        number("Connect_Retry", source.maxBackoff().toSeconds());
        text("Source_Log_File", head.file());
        number("Read_Source_Log_Pos", head.position());
        text("Relay_Log_File", head.file());
        number("Relay_Log_Pos", head.position());
        text("Relay_Source_Log_File", head.file());
        text("Replica_IO_Running", !running() ? "No" : streaming() ? "Yes" : "Connecting");
        text("Replica_SQL_Running", running() ? "Yes" : "No");
        empty("Replicate_Do_DB", "Replicate_Ignore_DB", "Replicate_Do_Table", "Replicate_Ignore_Table");
        empty("Replicate_Wild_Do_Table", "Replicate_Wild_Ignore_Table");
        number("Last_Errno", 0);
        empty("Last_Error");
        number("Skip_Counter", 0);
        number("Exec_Source_Log_Pos", head.position());
        number("Relay_Log_Space", storedBytes);
        text("Until_Condition", "None");
        empty("Until_Log_File");
        number("Until_Log_Pos", 0);
    }

    private void linkAndErrors() {
        SslMode ssl = followsArchive() ? SslMode.DISABLED : source.tls().mode();
        Duration lag = syncer.lag();
        text("Source_SSL_Allowed", ssl == SslMode.DISABLED ? "No" : "Yes");
        text("Source_SSL_CA_File", Objects.toString(source.tls().ca(), ""));
        empty("Source_SSL_CA_Path");
        text("Source_SSL_Cert", Objects.toString(source.tls().certificate(), ""));
        empty("Source_SSL_Cipher");
        text("Source_SSL_Key", Objects.toString(source.tls().key(), ""));
        number("Seconds_Behind_Source", lag == null || !streaming() ? null : Math.max(0, lag.toSeconds()));
        text("Source_SSL_Verify_Server_Cert", ssl == SslMode.VERIFY_IDENTITY ? "Yes" : "No");
        number("Last_IO_Errno", syncer.lastErrorCode());
        text("Last_IO_Error", failed() ? syncer.reason() : "");
        number("Last_SQL_Errno", 0);
        empty("Last_SQL_Error", "Replicate_Ignore_Server_Ids");
    }

    private void identityAndGtids() {
        number("Source_Server_Id", sourceVariables.getOrDefault("server_id", "0"));
        text("Source_UUID", sourceVariables.getOrDefault("server_uuid", ""));
        empty("Source_Info_File");
        number("SQL_Delay", 0);
        number("SQL_Remaining_Delay", null);
        empty("Replica_SQL_Running_State");
        number("Source_Retry_Count", 0);
        empty("Source_Bind");
        text("Last_IO_Error_Timestamp", failed() ? ERROR_TIME.format(syncer.since()) : "");
        empty("Last_SQL_Error_Timestamp", "Source_SSL_Crl", "Source_SSL_Crlpath");
        text("Retrieved_Gtid_Set", GtidValues.text(head.executed()));
        text("Executed_Gtid_Set", GtidValues.text(head.executed()));
        number("Auto_Position", 0);
        empty("Replicate_Rewrite_DB", "Channel_Name", "Source_TLS_Version", "Source_public_key_path");
        number("Get_Source_public_key", 1);
        empty("Network_Namespace");
    }

    private void relayColumns() {
        text("Syncer_State", syncer.state().label());
        text("Syncer_Reason", syncer.reason());
        text("Syncer_Since", Times.format(syncer.since(), ZoneOffset.UTC));
        number("Syncer_Session_Id", syncer.sessionId());
        number("Syncer_Lag_Bytes", syncer.lagBytes());
    }

    private String ioState() {
        if (followsArchive() && running()) {
            return streaming()
                    ? "Waiting for the archive to grow"
                    : syncer.state() == SyncerState.BACKOFF
                            ? "Waiting to read the archive again"
                            : "Reading the archive";
        }
        String state = switch (syncer.state()) {
            case STARTING, CONNECTING -> "Connecting to source";
            case HANDSHAKING -> "Checking source version";
            case TRY_SYNC -> "Requesting binlog dump";
            case STREAMING -> "Waiting for source to send event";
            case BACKOFF -> "Waiting to reconnect after a failed source event read";
            case STOPPED, HALTED -> "";
        };
        return oldWording ? state.replace("source", "master") : state;
    }

    /** Its URL then stands in for the source's host. */
    private boolean followsArchive() {
        return syncer.source().host().contains("://");
    }

    private boolean streaming() {
        return syncer.state() == SyncerState.STREAMING;
    }

    private boolean running() {
        return syncer.state() != SyncerState.STOPPED && syncer.state() != SyncerState.HALTED;
    }

    private boolean failed() {
        return syncer.lastErrorCode() != 0
                || syncer.state() == SyncerState.BACKOFF
                || syncer.state() == SyncerState.HALTED;
    }

    private void text(String name, String value) {
        table.text(oldWording ? Table.oldName(name) : name);
        cells.add(value);
    }

    private void number(String name, @Nullable Object value) {
        table.number(oldWording ? Table.oldName(name) : name);
        cells.add(value);
    }

    private void empty(String... names) {
        for (String name : names) {
            text(name, "");
        }
    }
}
