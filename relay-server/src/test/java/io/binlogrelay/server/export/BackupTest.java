package io.binlogrelay.server.export;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class BackupTest {
    private static final String A = "3e11fa47-71ca-11e1-9e33-c80aa9429562:1-5:9:batch:1-2";
    private static final String B = "4e11fa47-71ca-11e1-9e33-c80aa9429562:1-70";
    private static final String LINES = A + ",\n" + B;
    private static final GtidSet SET = GtidSet.parse(LINES);
    private static final Position POSITION = new Position("binlog.000041", 197);
    private static final String PURGED = "SET @@GLOBAL.GTID_PURGED=/*!80000 '+'*/ '" + LINES + "';";
    private static final String CHANGE = "-- CHANGE MASTER TO MASTER_LOG_FILE='binlog.000041', MASTER_LOG_POS=197;";

    @TempDir
    Path folder;

    @ParameterizedTest
    @ValueSource(
            strings = {
                LINES,
                A + ",\\n" + B,
                PURGED,
                "/* " + PURGED + " */",
                "SET @@GLOBAL.GTID_PURGED='" + LINES + "';",
                "SET GLOBAL gtid_purged = '+" + LINES + "'",
                "/*!80000 '+'*/ '" + LINES + "';",
                "'" + LINES + "'",
                LINES + "';"
            })
    void readsASetPastedWholeOrInPart(String text) {
        assertThat(Backup.parse(text)).isEqualTo(new Backup(SET, null));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "binlog.000041:197",
                "./binlog.000041\t197\t\n",
                CHANGE,
                "CHANGE REPLICATION SOURCE TO SOURCE_LOG_FILE='binlog.000041', SOURCE_LOG_POS=197;",
                "binlog_pos = filename 'binlog.000041', position '197'"
            })
    void readsAPosition(String text) {
        assertThat(Backup.parse(text)).isEqualTo(new Backup(null, POSITION));
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "binlog.000041\t197\t" + LINES + "\n",
                "binlog_pos = filename 'binlog.000041', position '197', GTID of the last change '" + LINES + "'",
                PURGED + "\n--\n" + CHANGE
            })
    void readsBoth(String text) {
        assertThat(Backup.parse(text)).isEqualTo(new Backup(SET, POSITION));
    }

    @ParameterizedTest
    @ValueSource(strings = {"", A + ",", "SET @@GLOBAL.GTID_PURGED='" + A, "binlog.000041 197 " + A + ",", "yesterday"})
    void refusesWhatIsCutShortOrSomethingElse(String text) {
        assertThatThrownBy(() -> Backup.parse(text)).isInstanceOf(IllegalArgumentException.class);
    }

    @Test
    void findsTheStatementsAtEitherEndOfALargeDumpButNotInItsRows() throws IOException {
        String rows = ("INSERT INTO t VALUES ('SET @@GLOBAL.GTID_PURGED=\\'" + B + "\\';');\n").repeat(200_000);
        Path dump =
                Files.writeString(folder.resolve("dump.sql"), "-- MySQL dump\n" + CHANGE + "\n" + rows + PURGED + "\n");
        assertThat(Backup.read(dump)).isEqualTo(new Backup(SET, POSITION));

        Files.writeString(dump, "-- MySQL dump\n" + rows);
        assertThatThrownBy(() -> Backup.read(dump)).hasMessageContaining("neither GTID_PURGED nor a position");
    }
}
