package io.binlogrelay.server.sql.syntax;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each character of these texts stands for one byte. */
class ForwardGuardTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "KILL 5",
                "\t\nkIlL/**/query 5",
                "# x\npurge binary logs to 'b'",
                "-- x\nRESET MASTER",
                "SHUTDOWN",
                "CLONE INSTANCE FROM a@b:3306",
                "restart",
                "START GROUP_REPLICATION",
                "stop /* x */ slave",
                "CHANGE REPLICATION FILTER REPLICATE_DO_DB = ()",
                "/*!KILL 5*/",
                "/*!50000KILL 5*/",
                "/*!99999 KILL 5 */",
                "/*!080400 KILL 5 */",
                "/*!99999 DO */ KILL 5",
                "/*!50000 STOP */ /*!99999 x */ /*!80000 REPLICA */",
                "/*!99999 /* nested */ DO */ KILL 5",
                "\u00a0KILL 5",
                "PREPARE s FROM 'KILL 5'",
                "PREPARE s FROM \"/*!99999 KILL 5 */\"",
                "PREPARE s FROM '\\KI\\LL 5'",
                "PREPARE s FROM '\\nRESET MASTER'",
                "PREPARE s FROM 'SHOW MASTER STATUS'",
                "PREPARE s FROM 'SET GLOBAL read_only = 1'",
                "/*!99999 SET PERSIST `READ_ONLY` := 1 */",
                "SET @a = IF(1, 2, 3), @@global . read_only = ?",
                "SET GLOBAL a = (SELECT 1), @@b = 2, @c = 3, read_only = 1",
                "PREPARE s FROM @text",
                "PREPARE s FROM @'text'",
                "PREPARE s FROM 0x4b494c4c2035",
                "PREPARE s FROM 'PREPARE t FROM ''KILL 5'''"
            })
    void refusesWithOrWithoutMultiStatements(String sql) {
        assertRefused(sql, false);
        assertRefused(sql, true);
        assertRefused("DO 1;" + sql, true);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "DO 1; KILL 5",
                "DO 1--1; KILL 5",
                "DO 1 /*!50000 ; KILL 5 */",
                "DO 1 /*!99999 ' */; KILL 5; -- '",
                "DO /*!50000 '*/' */ /*!99999 ' */; KILL 5; -- '",
                // NO_BACKSLASH_ESCAPES
                "DO 'a\\'; KILL 5; -- '",
                // ANSI_QUOTES
                "SELECT 'a\\'' \"b\\\"; KILL 5; -- \"",
                // The mode changes on the way, so that no one dialect finds it.
                "DO '\\''; SET sql_mode = NO_BACKSLASH_ESCAPES; DO '\\'; KILL 5; -- '",
                // GBK, Big5 and Shift JIS, where a backslash or a backtick can be half of a character.
                "DO '\\'', '\u00bf\\'; KILL 5; -- '",
                "SELECT 1 \u00bf`; KILL 5; -- `",
                "SELECT 1 `\u00b1\u0083``; KILL 5; -- `",
                "CREATE FUNCTION f() RETURNS INT LANGUAGE JAVASCRIPT AS $js$ ' $js$; KILL 5; -- '"
            })
    void refusesAfterASemicolonOnlyIfTheSourceWouldGoOn(String sql) {
        assertRefused(sql, true);
        assertThatCode(() -> check(sql.getBytes(ISO_8859_1), false)).doesNotThrowAnyException();
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "SELECT 'KILL 5; KILL 6', `; RESET` /* ; PURGE */ -- ; KILL",
                "INSERT INTO t VALUES ('it\\'s late; stop now; change plans', '\u00ff\\0\u00e5\\\\')",
                "START TRANSACTION; killer: LOOP",
                "/*!40101 SET NAMES utf8 */; /*!80000 SELECT 1 */",
                "SET @a = @@global.read_only = 1, @@global.b = 1, read_only = 1",
                "SET GLOBAL a = 1, @@read_only = 1, SESSION b = 2, read_only = 1",
                "ALTER TABLE t CHANGE master m INT",
                "CLONE LOCAL DATA DIRECTORY '/copy'",
                "PREPARE s FROM 'SELECT \\'KILL\\''; EXECUTE s; DEALLOCATE PREPARE s",
                "SHOW CREATE TABLE a; SHOW CREATE TABLE b;"
            })
    void letsOrdinarySqlThrough(String sql) {
        assertThatCode(() -> check(sql.getBytes(ISO_8859_1), true)).doesNotThrowAnyException();
    }

    @Test
    void letsALargeBatchWithEscapesThrough() {
        byte[] sql = "INSERT INTO `\u00e5` VALUES ('it\\'s $1; ok', \"\\\"\");"
                .repeat(5000)
                .getBytes(ISO_8859_1);
        assertThatCode(() -> check(sql, true)).doesNotThrowAnyException();
    }

    @Test
    void letsADumpFilesInsertThroughWhoseStringsHoldQuotesAndSemicolons() {
        String row = "(1,'caf\u00e9\\'s &amp; <a href=\\\"x\\\">$5</a>; it\\'s \\'open\\'; ok'),";
        byte[] sql = ("INSERT INTO t VALUES " + row.repeat(5000) + "(2,'')").getBytes(ISO_8859_1);
        assertThatCode(() -> check(sql, true)).doesNotThrowAnyException();
    }

    @Test
    void givesUpOnATextMadeToBeSlow() {
        String sql = "/*!99999 ; */ ".repeat(3000);
        assertThatThrownBy(() -> check(sql.getBytes(ISO_8859_1), true)).hasMessageContaining("too many ways");
    }

    private static void check(byte[] sql, boolean multiStatements) {
        ForwardGuard.check(sql, multiStatements, "read_only"::equals, true);
    }

    private static void assertRefused(String sql, boolean multiStatements) {
        assertThatThrownBy(() -> check(sql.getBytes(ISO_8859_1), multiStatements))
                .isInstanceOf(SqlException.class)
                .hasMessageContaining("does not forward");
    }
}
