package io.binlogrelay.server.sql.admin;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.retention.ConsumerPosition;
import io.binlogrelay.server.retention.PurgePolicy;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/** PURGE BINARY LOGS. Like MySQL, it stops with a warning at the active file and at a file that a dump is reading. */
final class PurgeBinaryLogs {
    private final Binlogs log;
    private final Sessions sessions;
    private final OperatorLog operatorLog;
    private final SessionState session;
    private final List<PurgePolicy.File> files;

    PurgeBinaryLogs(Binlogs log, Sessions sessions, OperatorLog operatorLog, SessionState session) {
        this.log = log;
        this.sessions = sessions;
        this.operatorLog = operatorLog;
        this.session = session;
        this.files = log.files().stream()
                .map(file -> new PurgePolicy.File(file.name(), file.sizeBytes(), file.lastWrite()))
                .toList();
    }

    /** Blocks. */
    Reply to(String file) {
        int index = files.stream().map(PurgePolicy.File::name).toList().indexOf(file);
        if (index < 0) {
            throw SqlException.general(1373, "Target log not found in binlog index; SHOW BINARY LOGS lists the files");
        }
        return removeFirst(index);
    }

    /** Blocks. */
    Reply before(Instant time) {
        return removeFirst(PurgePolicy.closedBefore(files, time));
    }

    private Reply removeFirst(int wanted) {
        // As in MySQL, only the file that a dump is reading now is spared. Retention also spares absent consumers.
        List<ConsumerPosition> readers = sessions.list().stream()
                .map(SessionStatus::dump)
                .filter(Objects::nonNull)
                .map(dump -> new ConsumerPosition("session " + dump.sessionId(), dump.file(), 0))
                .toList();
        PurgePolicy.Allowed allowed = PurgePolicy.allowed(wanted, files, readers);
        int count = allowed.fileCount();
        if (count > 0) {
            purgeBefore(files.get(count).name(), count);
        }
        return switch (allowed.obstacle()) {
            case NONE -> Reply.OK;
            case ACTIVE_FILE ->
                session.okWith(
                        "Warning",
                        1868,
                        "file " + files.get(count).name() + " was not purged because it is the active log file.");
            case CONSUMER -> {
                String kept = files.get(count).name();
                long threads = readers.stream()
                        .filter(reader -> reader.file().equals(kept))
                        .count();
                yield session.okWith(
                        "Warning",
                        1867,
                        "file " + kept + " was not purged because it was being read by " + threads
                                + " thread(s), purged only " + count + " out of " + wanted + " files.");
            }
        };
    }

    private void purgeBefore(String file, int count) {
        try {
            log.purgeBefore(file);
        } catch (IOException e) {
            throw SqlException.general(1377, "Fatal error during log purge: " + e.getMessage());
        }
        operatorLog.info(session.user() + " purged " + count + " file(s); the oldest is now " + file);
    }
}
