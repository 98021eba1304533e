package io.binlogrelay.it.recovery;

import static io.binlogrelay.it.fixture.MysqlVersion.V5_7;
import static io.binlogrelay.it.fixture.MysqlVersion.V8_0;
import static io.binlogrelay.it.fixture.MysqlVersion.V8_4;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** {@code export} with every MySQL version, and that version's own mysqldump, mysqlbinlog and mysql. */
@Tag("soak")
class ExportSoakIT {
    @AutoClose
    private final Lab lab = new Lab();

    @ParameterizedTest
    @EnumSource
    void aRestoredBackupEqualsTheSourceAtThatPointAcrossTwoFailovers(MysqlVersion version) {
        new ExportRun(lab, List.of(version, version, version)).write(4, true).check(3);
    }

    @Test
    void alsoIfEachFailoverIsAnUpgrade() {
        new ExportRun(lab, List.of(V5_7, V8_0, V8_4)).write(4, true).check(3);
    }

    @ParameterizedTest
    @EnumSource
    void alsoWithoutGtids(MysqlVersion version) {
        new ExportRun(lab, List.of(version), Mysql.GTID_OFF).write(4, true).check(1);
    }

    @ParameterizedTest
    @EnumSource
    void aServerThatSkippedTransactionsHasTheirGtidsAndNotTheirChanges(MysqlVersion version) {
        Mysql source = lab.source(version);
        Replica restored = lab.replica(version);
        Relay relay = lab.relay(source).start();
        source.exec(
                "CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY)", "INSERT INTO shop.t VALUES (1)");
        Path dump = Restore.dump(source, lab.folder("work").resolve("dump.sql"));
        if (version.atLeast(V8_0)) {
            source.exec("SET binlog_transaction_compression = ON");
        }
        List<String> skipped = new ArrayList<>();
        if (version.atLeast(V8_4)) {
            source.exec("SET gtid_next = 'AUTOMATIC:oops'");
        }
        skipped.add(gtidOf(source, "DELETE FROM shop.t"));
        source.exec("SET gtid_next = 'AUTOMATIC'", "INSERT INTO shop.t VALUES (2)");
        skipped.add(gtidOf(source, "XA START 'x'", "INSERT INTO shop.t VALUES (3)", "XA END 'x'", "XA PREPARE 'x'"));
        source.exec(
                "XA COMMIT 'x'",
                "XA START 'y'",
                "INSERT INTO shop.t VALUES (4)",
                "XA END 'y'",
                "XA PREPARE 'y'",
                "XA COMMIT 'y'");
        skipped.add(gtidOf(source, "DROP TABLE shop.t"));
        relay.awaitCaughtUp(source);

        Path files = dump.resolveSibling("files");
        relay.cli(
                        "export",
                        "data",
                        "--after-file",
                        dump.toString(),
                        "--before",
                        "end",
                        "--skip",
                        String.join(",", skipped),
                        "-o",
                        files.toString())
                .orFail();
        Restore.load(dump, restored);
        Restore.apply(files, restored);
        // As after a failure halfway: the server passes over what it has.
        Restore.apply(files, restored);

        assertThat(restored.sql().column("SELECT id FROM shop.t ORDER BY id")).containsExactly("1", "2", "4");
        assertThat(restored.gtidExecuted()).isEqualTo(source.gtidExecuted());
        assertThat(restored.sql().rows("XA RECOVER")).isEmpty();
    }

    @Test
    void anXaTransactionThatADumpPartsComesBackOnceItsGtidIsTakenOut() {
        Mysql source = lab.source();
        Replica restored = lab.replica();
        Relay relay = lab.relay(source).start();
        source.exec("CREATE DATABASE shop", "CREATE TABLE shop.t (id INT PRIMARY KEY)");
        String prepare =
                gtidOf(source, "XA START 'x'", "INSERT INTO shop.t VALUES (1)", "XA END 'x'", "XA PREPARE 'x'");
        source.exec("INSERT INTO shop.t VALUES (2)");
        Path dump = Restore.dump(source, lab.folder("work").resolve("dump.sql"));
        source.exec("XA COMMIT 'x'");
        relay.awaitCaughtUp(source);
        assertThat(relay.cli("export", "data", "--after-file", dump.toString(), "--before", "end", "-o", "first")
                        .orFail())
                .contains("prepared before the range by " + prepare);

        Restore.load(dump, restored);
        String without = restored.sql().value("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, '" + prepare + "')");
        restored.exec("RESET BINARY LOGS AND GTIDS", "SET GLOBAL gtid_purged = '" + without + "'");
        Path files = dump.resolveSibling("files");
        relay.cli("export", "data", "--after", without, "--before", "end", "-o", files.toString())
                .orFail();
        Restore.apply(files, restored);

        assertThat(restored.tables()).isEqualTo(source.tables());
        assertThat(restored.gtidExecuted()).isEqualTo(source.gtidExecuted());
    }

    @Test
    void aTransactionOfAGibibytePassesThroughASmallHeap() {
        Mysql source = lab.source();
        Relay relay = lab.relay(source).atFullSpeed().start();
        source.exec("CREATE DATABASE big", "CREATE TABLE big.t (body LONGBLOB)", "BEGIN");
        for (int i = 0; i < 22; i++) {
            source.exec("INSERT INTO big.t VALUES (REPEAT('0123456789', 5000000))");
        }
        source.exec("COMMIT");
        relay.awaitCaughtUp(source);

        relay.jvmFlags("-Xmx32m");
        assertThat(relay.cli("export", "data", "--before", "end", "-o", "files").orFail())
                .contains("1.0 GiB");
        assertThat(relay.cli("verify", "files/export.000001").orFail()).contains("no faults");
    }

    private static String gtidOf(Mysql source, String... statements) {
        try (Sql other = source.connect()) {
            String before = other.value("SELECT @@GLOBAL.gtid_executed");
            source.exec(statements);
            return other.value("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, '" + before + "')");
        }
    }
}
