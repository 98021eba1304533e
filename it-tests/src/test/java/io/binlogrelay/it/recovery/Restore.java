package io.binlogrelay.it.recovery;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Login;
import java.io.File;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.stream.Stream;

/** What a DBA does with MySQL's own tools: dump a server, load the dump into another, and apply exported files. */
final class Restore {
    private Restore() {}

    /** Of all user databases, with the source's GTIDs and position. */
    static Path dump(Mysql source, Path file) {
        List<String> options = new ArrayList<>(List.of(
                "--single-transaction",
                "--hex-blob",
                "--default-character-set=utf8mb4",
                source.version().atLeast(MysqlVersion.V8_0) ? "--source-data=2" : "--master-data=2",
                "--result-file=" + file,
                "--databases"));
        source.sql().column("SHOW DATABASES").stream()
                .filter(name -> !Set.of("mysql", "sys", "information_schema", "performance_schema")
                        .contains(name))
                .forEach(options::add);
        source.version()
                .client("mysqldump", source.port(), Login.ADMIN, options.toArray(String[]::new))
                .orFail();
        return file;
    }

    static void load(Path dump, Replica target) {
        target.reset();
        run(dump, target);
    }

    /** {@code mysqlbinlog FOLDER/export.* | mysql}, with the target's programs. */
    static void apply(Path folder, Mysql target) {
        Path script = folder.resolveSibling(folder.getFileName() + ".sql");
        List<String> command =
                target.version().command("mysqlbinlog", "--verify-binlog-checksum", "--result-file=" + script);
        Stream.of(requireNonNull(folder.toFile().listFiles()))
                .map(File::toString)
                .sorted()
                .forEach(command::add);
        Program.Result decoded = Program.run(command);
        decoded.orFail();
        assertThat(decoded.err()).isEmpty();
        run(script, target);
    }

    private static void run(Path script, Mysql target) {
        List<String> command = target.version()
                .command(
                        "mysql",
                        "--binary-mode",
                        "--skip-comments",
                        "--max-allowed-packet=1G",
                        "--host=127.0.0.1",
                        "--port=" + target.port(),
                        "--user=" + Login.ADMIN.user(),
                        "--password=" + Login.ADMIN.password());
        Program.run(new ProcessBuilder(command).redirectInput(script.toFile())).orFail();
    }
}
