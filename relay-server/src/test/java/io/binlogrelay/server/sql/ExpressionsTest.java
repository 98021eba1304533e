package io.binlogrelay.server.sql;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ExpressionsTest {
    private final FakeRelay relay = new FakeRelay();
    private final Client client = relay.connect(FakeRelay.READER);

    @ParameterizedTest
    @CsvSource(delimiterString = "=>", quoteCharacter = '~', textBlock = """
            SELECT 1 + 2 * 3, (1 + 2) * 3, -2 - -3, 1.50 + 1, 1--1 => 7 9 1 2.50 2
            SELECT 'a' = 'A', 'b' > 'a', '10' > 9, '10' > '9', NULL = NULL => 1 1 1 0 null
            SELECT NULL AND 0, NULL AND 1, NULL OR 1, NULL OR 0, NOT NULL, NOT 1 = 2 => 0 null 1 null null 1
            SELECT 1 IN (2, 1), 1 IN (2, NULL), 1 NOT IN (2), @x IS NULL, 1 IS NOT NULL => 1 null 1 1 1
            SELECT 'abc' LIKE 'A%', 'abc' LIKE '_b', 'a_c' LIKE 'a\\_c', 'abc' LIKE 'a\\_c', '' LIKE '%' => 1 0 1 0 1
            SELECT 'it''s', 'a\\'b', "q""q", 'a' 'b', 'é' => it's a'b q"q ab é
            SELECT CONCAT('a', 1), CONCAT('a', NULL), IF(0, 1, 2), COALESCE(NULL, 3), UPPER('a') => a1 null 2 3 A
            SELECT NOW(), UTC_TIMESTAMP, CURDATE() => 2024-03-10 20:00:00 2024-03-10 12:00:00 2024-03-10
            SELECT '2024-03-01' - INTERVAL 1 DAY, DATE_ADD('2024-01-31 1:2', INTERVAL 1 MONTH) => 2024-02-29 2024-02-29 01:02:00
            SET time_zone = '-3:30'; SELECT TIME_TO_SEC(TIMEDIFF(NOW(), UTC_TIMESTAMP())) => ok; -12600
            SET time_zone = 'Asia/Tokyo'; SELECT UNIX_TIMESTAMP('1970-01-02 09:00:00'), FROM_UNIXTIME(0) => ok; 86400 1970-01-01 09:00:00
            SELECT 1 /*!80402 + 1 */ /*!80403 + 10 */ /*! + 100 */ /*+ hint */ -- rest => 102
            SELECT 1 LIMIT 0; SELECT 1 FROM DUAL LIMIT 1 OFFSET 1; SELECT 1 LIMIT 0, 18446744073709551615 => no rows; no rows; 1
            SET @a = 1; SET @a = 2, @`b` := @a; SELECT @A, @'b' => ok; ok; 2 1
            SET sql_mode = 'NO_BACKSLASH_ESCAPES'; SELECT @@sql_mode, @@global.sql_mode => ok; NO_BACKSLASH_ESCAPES STRICT_TRANS_TABLES
            SET net_read_timeout = 5; SET net_read_timeout = DEFAULT; SELECT @@net_read_timeout => ok; ok; 30
            SHOW VARIABLES WHERE Variable_name LIKE 'binlog_row%' AND `Value` <> '' => binlog_row_image FULL / binlog_row_metadata MINIMAL
            /* only a comment */ => ok
            SELECT 1; SELECT @@nope; SELECT 2 => 1; error 1193
            SELECT nope => error 1054
            SELECT nope() => error 1305
            SELECT version(1) => error 1582
            SELECT 'open => error 1064
            SELECT 1 /* open => error 1064
            SELECT '2024-02-30' + INTERVAL 1 DAY => error 1292
            SELECT NOW() + INTERVAL 99999999999 YEAR => error 1441
            SELECT GTID_SUBTRACT('x', '') => error 1772
            SET autocommit = 5 => error 1231
            SET net_write_timeout = 'long' => error 1232
            SET GLOBAL read_only = 0 => error 1238
            SET server_id = 1 => error 1238
            """)
    void evaluates(String sql, String expected) {
        assertThat(client.run(sql)).isEqualTo(expected);
    }

    @Test
    void readsStringsByTheSessionsSqlMode() {
        client.run("SET sql_mode = NO_BACKSLASH_ESCAPES");
        assertThat(client.run("SELECT 'a\\'")).isEqualTo("a\\");
    }

    @Test
    void changesNoVariableIfOneAssignmentFails() {
        assertThat(client.run("SET @a = 1, nope = 2")).isEqualTo("error 1193");
        assertThat(client.run("SHOW WARNINGS")).isEqualTo("Error 1193 Unknown system variable 'nope'");
        assertThat(client.run("SELECT @a; SHOW WARNINGS")).isEqualTo("null; no rows");
    }

    @Test
    void doesNotGuessWhatAZoneAbbreviationMeans() {
        relay.setVariable("time_zone", "SYSTEM");
        relay.setVariable("system_time_zone", "XST");

        assertThat(client.run("SELECT NOW()")).isEqualTo("error 1298");
        assertThat(client.run("SELECT UNIX_TIMESTAMP()")).isEqualTo("1710072000");
        assertThat(relay.connect(FakeRelay.CDC).run("SELECT NOW()")).isEqualTo("forward");
    }

    @Test
    void matchesAPatternThatWouldTakeARegexForEver() {
        assertThat(client.run("SELECT '" + "a".repeat(1000) + "' LIKE '" + "%a".repeat(100) + "b'"))
                .isEqualTo("0");
    }

    @Test
    void namesTheLimitThatAStatementPasses() {
        Map<String, String> limits = Map.of(
                "SELECT " + "(".repeat(100_000),
                "nesting",
                "SELECT " + "NOT ".repeat(100_000),
                "nesting",
                "SELECT " + "1+".repeat(1000) + "1",
                "operators",
                "SELECT " + "1,".repeat(5000) + "1",
                "tokens",
                "SELECT '" + "a".repeat(2 << 20) + "'",
                "bytes",
                "SELECT " + "9".repeat(100),
                "65 digits",
                "SELECT '" + "a".repeat(100_000) + "' LIKE '%" + "a".repeat(50_000) + "b'",
                "steps",
                "SET @a = '" + "a".repeat(70_000) + "'",
                "characters",
                "COMMIT;".repeat(33),
                "statements");

        limits.forEach((sql, limit) -> assertThat(client.errorMessage(sql)).contains(limit));
    }

    @Test
    void limitsTheNumberOfVariables() {
        List<String> answers = IntStream.range(0, 257)
                .mapToObj(i -> client.run("SET @v" + i + " = 1"))
                .toList();

        assertThat(answers.subList(0, 256)).containsOnly("ok");
        assertThat(answers.get(256)).isEqualTo("error 1105");
    }

    @Test
    void takesSeveralStatementsOnlyFromClientsThatAskedForIt() {
        client.session().allowMultiStatements(false);

        assertThat(client.run("SELECT 1; SELECT 2")).isEqualTo("error 1064");
        assertThat(client.run("SELECT 1; ")).isEqualTo("1");
        assertThat(client.run("")).isEqualTo("error 1065");
    }
}
