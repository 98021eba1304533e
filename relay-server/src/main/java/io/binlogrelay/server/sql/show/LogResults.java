package io.binlogrelay.server.sql.show;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.sql.eval.GtidValues;
import io.binlogrelay.server.sql.log.Binlogs;
import io.binlogrelay.server.sql.log.Binlogs.LogFile;
import io.binlogrelay.server.sql.syntax.SqlException;
import io.binlogrelay.server.sql.syntax.Statement;
import io.binlogrelay.server.threads.WouldWaitException;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.atomic.AtomicLong;

/** Results that describe the stored binary log. */
final class LogResults {
    private static final int MAX_EVENT_ROWS = 10_000;
    private static final int MAX_INFO_CHARS_IN_ALL = 8 << 20;

    private LogResults() {}

    static Reply status(Binlogs log) {
        Binlogs.Head head = log.head();
        Table table = new Table()
                .text("File")
                .number("Position")
                .text("Binlog_Do_DB", "Binlog_Ignore_DB", "Executed_Gtid_Set");
        if (!head.file().isEmpty()) {
            table.row(head.file(), head.position(), "", "", GtidValues.text(head.executed()));
        }
        return table.reply();
    }

    static Reply files(Binlogs log) {
        return new Table()
                .text("Log_name")
                .number("File_size")
                .text("Encrypted")
                .reply(log.files(), file -> Arrays.asList(file.name(), Long.toString(file.sizeBytes()), "No"));
    }

    static Reply generations(Binlogs log) {
        Table table = new Table().number("Generation").text("First_file", "Manifest");
        log.generations().forEach(each -> table.row(each.number(), each.firstFile(), each.manifest()));
        return table.reply();
    }

    /** Blocks. A result that would be too large is an error, because a cut one would pass for the whole file. */
    static Reply events(Statement.ShowBinlogEvents show, TableFilter filter, Binlogs log) throws WouldWaitException {
        Table table = new Table()
                .text("Log_name")
                .number("Pos")
                .text("Event_type")
                .number("Server_id", "End_log_pos")
                .text("Info");
        String file = show.file() != null ? show.file() : oldest(log);
        if (!log.lists(file)) {
            throw eventsFailed("Could not find target log");
        }
        if (show.limit().count() == 0) {
            return table.reply();
        }
        AtomicLong infoChars = new AtomicLong();
        try {
            log.readEvents(file, show.position(), show.limit().offset(), filter, event -> {
                if (table.rowCount() == MAX_EVENT_ROWS
                        || infoChars.addAndGet(event.info().length()) > MAX_INFO_CHARS_IN_ALL) {
                    throw eventsFailed("the result is too large for a relay. Add LIMIT " + table.rowCount()
                            + " and go on FROM " + event.position() + ", or use mysqlbinlog");
                }
                table.row(file, event.position(), event.type(), event.serverId(), event.end(), event.info());
                return table.rowCount() < show.limit().count();
            });
        } catch (WouldWaitException e) {
            throw e;
        } catch (IOException e) {
            throw eventsFailed("Wrong offset or I/O error: " + Reason.of(e));
        }
        return table.reply();
    }

    private static String oldest(Binlogs log) {
        List<LogFile> files = log.files();
        return files.isEmpty() ? "" : files.get(0).name();
    }

    private static SqlException eventsFailed(String reason) {
        return SqlException.general(1220, "Error when executing command SHOW BINLOG EVENTS: " + reason);
    }
}
