package io.binlogrelay.server.sql.admin;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.log.Binlogs.LogFile;
import io.binlogrelay.server.sql.state.SessionState;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Collectors;

/** PURGE BINARY LOGS. Like MySQL, it stops with a warning at the active file and at a file that a dump is reading. */
final class PurgeBinaryLogs {
    private final Binlogs log;
    private final Sessions sessions;
    private final OperatorLog operatorLog;
    private final SessionState session;
    private final List<LogFile> files;

    PurgeBinaryLogs(Binlogs log, Sessions sessions, OperatorLog operatorLog, SessionState session) {
        this.log = log;
        this.sessions = sessions;
        this.operatorLog = operatorLog;
        this.session = session;
        this.files = log.files();
    }

    /** Blocks. */
    Reply to(String file) {
        int index = files.stream().map(LogFile::name).toList().indexOf(file);
        if (index < 0) {
            throw SqlException.general(1373, "Target log not found in binlog index; SHOW BINARY LOGS lists the files");
        }
        return removeFirst(index);
    }

    /** Blocks. */
    Reply before(Instant time) {
        return removeFirst((int) files.stream()
                .takeWhile(file -> file.lastWrite().isBefore(time))
                .count());
    }

    private Reply removeFirst(int wanted) {
        Map<String, Long> readers = sessions.list().stream()
                .map(SessionStatus::dump)
                .filter(Objects::nonNull)
                .collect(Collectors.groupingBy(DumpStatus::file, Collectors.counting()));
        int count = 0;
        while (count < wanted
                && count < files.size() - 1
                && !readers.containsKey(files.get(count).name())) {
            count++;
        }
        if (count > 0) {
            purgeBefore(files.get(count).name(), count);
        }
        if (count == wanted) {
            return Reply.OK;
        }
        String kept = files.get(count).name();
        if (count == files.size() - 1) {
            return session.okWith(
                    "Warning", 1868, "file " + kept + " was not purged because it is the active log file.");
        }
        return session.okWith(
                "Warning",
                1867,
                "file " + kept + " was not purged because it was being read by " + readers.get(kept)
                        + " thread(s), purged only " + count + " out of " + wanted + " files.");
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
