package io.binlogrelay.server.statement;

import static io.binlogrelay.server.statement.Verdicts.UTF8MB4;
import static io.binlogrelay.server.statement.Verdicts.VERSION;
import static io.binlogrelay.server.statement.Verdicts.judge;
import static io.binlogrelay.server.statement.Verdicts.verdict;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.statement.LoggedStatement.Unknown;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** What {@link LoggedCorpusTest} lacks: rare forms, reasons and limits. */
class LoggedStatementTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            Shop.Orders | truncate Shop . Orders;
            t           | CREATE TABLE t (i INT) /* REFERENCES h */ -- REFERENCES h
            t           | CREATE TABLE t (i INT) # REFERENCES h
            t h         | CREATE TABLE t (i INT DEFAULT (1--1) REFERENCES h (i))
            t           | CREATE TABLE t (i INT, CHECK (t.references > 0 AND rename.i))
            t           | CREATE TABLE t (i INT) PARTITION BY LIST (i) (PARTITION p VALUES IN (1))
            t           | CREATE EXTERNAL TABLE t (i INT)
            t           | CREATE FULLTEXT INDEX type TYPE BTREE ON t (s)
            t           | ALTER TABLE t RENAME COLUMN a TO b
            t a b       | ALTER TABLE t RENAME a, RENAME b
            a b         | FLUSH LOCAL TABLES a, b WITH READ LOCK
            v a b c     | CREATE VIEW v AS SELECT a.from, 1 FROM a JOIN b ON VALUES(i), c
            v a         | CREATE VIEW v AS SELECT 1 FROM a FOR UPDATE OF x, y
            v a C       | CREATE VIEW v AS WITH c AS (TABLE a) SELECT 1 FROM c, C
            v a c       | CREATE VIEW v AS WITH c AS (TABLE a) SELECT 1 FROM d.c
            v a b c     | CREATE VIEW v AS WITH b AS (TABLE a), c AS (TABLE b) (SELECT 1) ORDER BY (TABLE c)
            v lateral   | CREATE VIEW v AS SELECT 1 FROM lateral
            v dual      | CREATE VIEW v AS SELECT 1 FROM `dual`
            v a         | CREATE DEFINER='x'@'%' MATERIALIZED VIEW v AS SELECT 1 FROM a
            db:default  | ALTER DATABASE `default` CHARSET latin1
            none        | FLUSH TABLES WITH READ LOCK
            none        | ALTER INSTANCE ROTATE INNODB MASTER KEY
            none        | CREATE AGGREGATE FUNCTION f RETURNS REAL SONAME 'f.so'
            none        | CREATE DEFINER=u@10.0.0.1 FUNCTION f() RETURNS INT LANGUAGE JAVASCRIPT AS $$ ' $$
            none        | CREATE SERVER s FOREIGN DATA WRAPPER mysql OPTIONS (USER 'u')
            none        | DROP LOGFILE GROUP g ENGINE=NDB
            """)
    void findsWhatAStatementNames(String expected, String sql) {
        assertThat(judge(sql)).isEqualTo(verdict(expected));
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            DML           | INSERT INTO t VALUES (1)
            DML           | DELETE FROM `o`.`t`
            DML           | DELETE FROM t
            DML           | LOAD DATA INFILE 'f' INTO TABLE t
            DML           | WITH c AS (SELECT 1) UPDATE t, c SET i = 1
            CREATE_SELECT | CREATE TABLE t (i INT) IGNORE AS (SELECT f())
            CREATE_SELECT | CREATE TABLE t (TABLE h)
            CREATE_SELECT | CREATE TEMPORARY TABLE t VALUES ROW(f())
            KIND          | ~~
            KIND          | CREATE SEQUENCE s
            KIND          | SET STATEMENT x = 1 FOR DROP TABLE t
            SYNTAX        | DROP TABLE t; DROP TABLE h
            SYNTAX        | ALTER DATABASE d READ ONLY 1; DROP TABLE h
            SYNTAX        | DROP TABLE t h
            SYNTAX        | DROP TABLE "t"
            SYNTAX        | DROP TABLE `#mysql50#t`
            SYNTAX        | ALTER TABLE t COMMENT 'open
            KIND          | ALTER /* open
            SYNTAX        | ALTER TABLE t ADD f FLOAT DEFAULT .5REFERENCES h (i)
            SYNTAX        | CREATE VIEW v AS SELECT 1e+1FROM h
            SYNTAX        | CREATE VIEW v AS SELECT 1 FROM a JOIN d.1 ON d.1.where, h
            SYNTAX        | CREATE VIEW v AS SELECT 1 FROM new_function(h)
            SYNTAX        | CREATE VIEW v AS SELECT 1 FROM (a
            SYNTAX        | CREATE VIEW v AS SELECT 1 FROM a), h
            """)
    void saysWhyItCannotTell(Doubt doubt, String sql) {
        assertThat(judge(sql)).isEqualTo(doubt.verdict());
    }

    @ParameterizedTest
    @CsvSource({"80402, 80402, t h", "80403, 80402, t", "100000, 90600, t", "100000, 100000, t h", "'', 50720, t h"})
    void readsAVersionedCommentIfTheServerDid(String commentVersion, int serverVersion, String expected) {
        String sql = "ALTER TABLE t /*!" + commentVersion + " RENAME h */";

        assertThat(read(sql, "d", UTF8MB4, serverVersion)).isEqualTo(verdict(expected));
    }

    @Test
    void takesADeleteForTheServersOwnOnlyInItsExactWording() {
        assertThat(read("DELETE FROM `o`.`t`", "", 0, 50720)).isEqualTo(verdict("o.t"));
        assertThat(read("DELETE FROM `o`.`t` WHERE f()", "", 0, 50720)).isEqualTo(Doubt.DML.verdict());
    }

    @Test
    void needsADefaultDatabaseOnlyForANameThatLacksOne() {
        assertThat(read("CREATE TABLE o.t (i INT REFERENCES p (i))", "", 0, VERSION))
                .isEqualTo(verdict("o.t o.p"));
        assertThat(read("RENAME TABLE o.t TO u", "", 0, VERSION)).isEqualTo(Doubt.NO_DATABASE.verdict());
        assertThat(read("ALTER DATABASE COLLATE ascii_bin", "", 0, VERSION)).isEqualTo(Doubt.NO_DATABASE.verdict());
    }

    /** Each character of the statement stands for a byte. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', quoteCharacter = '~', textBlock = """
            255  | TRUNCATE `\u00e9`
            11   | TRUNCATE `\u00e9`
            13   | TRUNCATE `\u0081_`
            1    | TRUNCATE `\u00a2\u00cc`
            248  | TRUNCATE `\u00feY`
            8    | ALTER TABLE t FORCE --\u00a0'
            10   | TRUNCATE t
            2000 | TRUNCATE t
            """)
    void doesNotGuessAtCharacters(int collation, String sql) {
        assertThat(read(sql, "d", collation, VERSION)).isEqualTo(Doubt.CHARSET.verdict());
    }

    @Test
    void readsSixteenMebibytes() {
        int bytes = 16 << 20;

        assertThat(judge("CREATE VIEW v AS SELECT '" + "''".repeat(bytes / 4) + "', " + "1".repeat(bytes / 4) + "x, "
                        + "(1)+".repeat(bytes / 16) + "1 FROM h"))
                .isEqualTo(verdict("v h"));
    }

    @Test
    void boundsNestingAndNames() {
        assertThat(judge("CREATE VIEW v AS SELECT 1 FROM " + "(".repeat(3000) + "h" + ")".repeat(3000)))
                .isEqualTo(verdict("v h"));
        assertThat(judge("CREATE VIEW v AS " + "(".repeat(1 << 20))).isEqualTo(Doubt.TOO_LARGE.verdict());
        assertThat(judge("DROP TABLE " + names(NamedTables.MAX_NAMES))).isNotInstanceOf(Unknown.class);
        assertThat(judge("DROP TABLE " + names(NamedTables.MAX_NAMES + 1))).isEqualTo(Doubt.TOO_LARGE.verdict());
    }

    private static String names(int count) {
        return IntStream.range(0, count).mapToObj(i -> "t" + i).collect(Collectors.joining(","));
    }

    private static LoggedStatement read(String sql, String database, int collation, int version) {
        return LoggedStatement.of(new LoggedText(sql.getBytes(ISO_8859_1), database, 0, collation, version));
    }
}
