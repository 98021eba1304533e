package io.binlogrelay.it.admin;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The mysql and mysqladmin programs, logged in to one server. */
record StockClients(Server server, Login login) {
    /** The lines printed: column names, then rows with tabs between the cells, and any warnings. */
    List<String> mysql(String sql) {
        return run("mysql", "--batch", "--show-warnings", "-e", sql)
                .orFail()
                .lines()
                .toList();
    }

    /** The only row, by column name. */
    Map<String, String> row(String sql) {
        List<String> lines = mysql(sql);
        assertThat(lines).hasSize(2);
        String[] names = lines.get(0).split("\t", -1);
        String[] cells = lines.get(1).split("\t", -1);
        Map<String, String> row = new LinkedHashMap<>();
        for (int i = 0; i < names.length; i++) {
            row.put(names[i], cells[i]);
        }
        return row;
    }

    /** What the client prints for a statement that must fail, from the word ERROR on. */
    String error(String sql) {
        Program.Result result = run("mysql", "-e", sql);
        assertThat(result.exitCode()).as(sql).isEqualTo(1);
        return result.err().substring(result.err().indexOf("ERROR")).strip();
    }

    String mysqladmin(String... commands) {
        return run("mysqladmin", commands).orFail();
    }

    private Program.Result run(String program, String... arguments) {
        return MysqlVersion.V8_4.client(program, server.port(), login, arguments);
    }
}
