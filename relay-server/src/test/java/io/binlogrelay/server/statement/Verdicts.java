package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.statement.LoggedStatement.OnDatabase;
import io.binlogrelay.server.statement.LoggedStatement.OnNoTable;
import io.binlogrelay.server.statement.LoggedStatement.OnTables;
import java.util.Arrays;
import java.util.stream.Collectors;

/** Short ways to get a verdict and to write one down. The default database is {@code d}. */
final class Verdicts {
    static final int UTF8MB4 = 255;
    static final int VERSION = 80402;

    private Verdicts() {}

    static LoggedStatement judge(String sql) {
        return LoggedStatement.of(new LoggedText(sql.getBytes(UTF_8), "d", 0, UTF8MB4, VERSION));
    }

    /** From {@code none}, {@code db:NAME}, or tables with blanks between them. */
    static LoggedStatement verdict(String written) {
        if (written.equals("none")) {
            return new OnNoTable();
        }
        if (written.startsWith("db:")) {
            return new OnDatabase(written.substring(3));
        }
        return new OnTables(Arrays.stream(written.split(" "))
                .map(name -> (name.contains(".") ? name : "d." + name).split("\\."))
                .map(parts -> new TableName(parts[0], parts[1]))
                .collect(Collectors.toSet()));
    }
}
