package io.binlogrelay.server.sql.admin;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.retention.ConsumerPosition;
import io.binlogrelay.server.retention.PurgePolicy;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.threads.WouldWaitException;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Objects;

/** PURGE BINARY LOGS. Like MySQL, it stops with a warning at the active file and at a file that a dump is reading. With an archive it frees only the disk, and also stops at a file that is not archived. */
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
        this.files = log.localFiles().stream()
                .map(file -> new PurgePolicy.File(file.name(), file.sizeBytes(), file.lastWrite()))
                .toList();
    }

    /** Blocks. */
    Reply to(String file) throws WouldWaitException {
        int index = indexOf(file);
        if (index < 0 && !log.lists(file)) {
            throw SqlException.general(1373, "Target log not found in binlog index; SHOW BINARY LOGS lists the files");
        }
        return removeFirst(Math.max(0, index));
    }

    /** Blocks. */
    Reply before(Instant time) throws WouldWaitException {
        return removeFirst(PurgePolicy.closedBefore(files, time));
    }

    private Reply removeFirst(int wanted) throws WouldWaitException {
        int archived = wanted == 0
                ? 0
                : archivedBefore(files.get(Math.min(wanted, files.size() - 1)).name());
        // As in MySQL, only the file that a dump is reading now is spared. Retention also spares absent consumers.
        List<ConsumerPosition> readers = sessions.list().stream()
                .map(SessionStatus::dump)
                .filter(Objects::nonNull)
                .map(dump -> new ConsumerPosition("session " + dump.sessionId(), dump.file(), 0))
                .toList();
        PurgePolicy.Allowed allowed = PurgePolicy.allowed(wanted, files, readers);
        int removable = allowed.fileCount() == 0 ? 0 : removableFiles();
        int count = Math.min(allowed.fileCount(), Math.min(archived, removable));
        if (count > 0) {
            purgeBefore(files.get(count).name(), count);
        }
        if (count < allowed.fileCount()) {
            return session.okWith(
                    "Warning",
                    1105,
                    "file " + files.get(count).name()
                            + " was not purged because "
                            + (count == removable
                                    ? "no later file has a sound beginning yet"
                                    : "the archive has no verified copy of it")
                            + ", purged only " + count + " out of " + wanted + " files.");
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

    private int indexOf(String file) {
        return files.stream().map(PurgePolicy.File::name).toList().indexOf(file);
    }

    private int archivedBefore(String file) throws WouldWaitException {
        try {
            return log.archivedBefore(file);
        } catch (WouldWaitException e) {
            throw e;
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private int removableFiles() {
        try {
            int index = indexOf(log.oldestNeeded());
            // A file that is not in the list has begun since.
            return index < 0 ? files.size() : index;
        } catch (IOException e) {
            throw failure(e);
        }
    }

    private void purgeBefore(String file, int count) {
        try {
            log.purgeBefore(file);
        } catch (IOException e) {
            throw failure(e);
        }
        operatorLog.info(session.user() + " purged " + count + " file(s); the oldest is now " + file);
    }

    private static SqlException failure(IOException cause) {
        return SqlException.general(1377, "Fatal error during log purge: " + Reason.of(cause));
    }
}
