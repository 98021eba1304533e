package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.statement.LoggedStatement.OnTables;
import io.binlogrelay.server.statement.LoggedStatement.Unknown;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Random;
import java.util.Set;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;

class PlantedTableTest {
    private static final List<LoggedCorpusTest.Entry> CORPUS = LoggedCorpusTest.corpus();
    private static final List<LoggedStatement> REASONS =
            Stream.of(Doubt.values()).map(Doubt::verdict).toList();

    /** Each {@code <rule>} is replaced by one of its forms. The first form of a rule leads to an end. */
    private static final List<List<String>> GRAMMAR =
            """
            statement: CREATE TABLE <t> LIKE <t> | CREATE TEMPORARY TABLE IF NOT EXISTS <t> ( LIKE <t> )
            statement: CREATE TABLE <t> ( <column> , <column> ) <option> | ALTER TABLE <t> <change> , <change>
            statement: ALTER TABLE <t> EXCHANGE PARTITION p WITH TABLE <t> | DROP TABLE IF EXISTS <list> CASCADE
            statement: DROP VIEW <list> | RENAME TABLE <t> TO <t> , <t> TO <t> | TRUNCATE <t> | TRUNCATE TABLE <t>
            statement: CREATE UNIQUE INDEX i ON <t> ( c ) | DROP INDEX i ON <t> | ANALYZE TABLE <list>
            statement: OPTIMIZE TABLES <list> | REPAIR TABLE <list> QUICK | FLUSH TABLES <list>
            statement: CREATE VIEW <t> AS <query> | ALTER ALGORITHM = MERGE VIEW <t> ( a , b ) AS <query>
            statement: CREATE DEFINER = u @ h VIEW <t> AS <query> WITH CHECK OPTION
            statement: CREATE VIEW <t> AS WITH RECURSIVE c ( a ) AS ( <query> ) , e AS ( <query> ) SELECT 1 FROM c , <from>
            list: <t> | <t> , <list>
            column: c INT COMMENT <text> | c INT DEFAULT <text> REFERENCES <parent> ( c )
            column: FOREIGN KEY ( c ) REFERENCES <parent> ( c ) ON DELETE SET NULL
            option: COMMENT <text> | UNION = ( <list> ) | COMMENT <text> UNION ( <list> ) | START TRANSACTION
            change: ADD <column> | RENAME <t> | RENAME TO <t> | RENAME AS <t> | RENAME KEY a TO b | UNION ( <list> )
            query: SELECT <value> FROM <from> | TABLE <t> | ( <query> ) UNION ALL <query> | VALUES ROW ( <value> ) , ROW ( 1 )
            query: SELECT STRAIGHT_JOIN <value> , <value> FROM <from> <clause> | ( <query> ) ORDER BY <value> , c
            clause: LIMIT 1 , 2 | WHERE <value> | GROUP BY c , <value> HAVING <value> | ORDER BY c , <value>
            clause: WINDOW w AS ( ORDER BY <value> ) , x AS ( ) | EXCEPT <query>
            from: <factor> | <factor> , <from> | <factor> LEFT JOIN <factor> ON <value> , <from>
            from: <factor> STRAIGHT_JOIN <from> | <factor> JOIN <factor> USING ( a , b ) NATURAL JOIN <from>
            factor: <t> | <t> PARTITION ( a , b ) AS x | <t> USE INDEX FOR GROUP BY ( a , b ) IGNORE KEY FOR JOIN ( a )
            factor: ( <from> ) | ( <query> ) x ( a , b ) | LATERAL ( <query> ) x | { OJ <factor> JOIN <factor> ON 1 }
            factor: JSON_TABLE ( <value> , <text> COLUMNS ( a FOR ORDINALITY , b INT PATH <text> ) ) x
            value: <text> | x.where | ( <query> ) | c IN ( <query> ) | TRIM ( <value> FROM <value> ) | f ( c , <value> )
            value: NTH_VALUE ( <value> , 1 ) FROM FIRST OVER w | CASE WHEN <value> THEN 1.5 END
            """.lines().map(line -> List.of(line.split(": | \\| "))).toList();

    /** A statement with a different table in every place that takes one, in a random dialect and spelling. */
    private static final class Planting {
        private static final int SJIS = 13;
        private static final int MAX_DEPTH = 7;

        final Set<TableName> planted = new HashSet<>();
        private final StringBuilder sql = new StringBuilder();
        private final Random random;
        private final boolean ansiQuotes;
        private final boolean backslashEscapes;
        private final int collation;

        Planting(long seed) {
            random = new Random(seed);
            ansiQuotes = random.nextBoolean();
            backslashEscapes = random.nextBoolean();
            collation = pick(List.of(Verdicts.UTF8MB4, 8, SJIS));
            expand("statement", 0);
        }

        LoggedText logged() {
            long mode = (ansiQuotes ? 1 << 2 : 0) | (backslashEscapes ? 0 : 1 << 20);
            return new LoggedText(sql.toString().getBytes(ISO_8859_1), "d", mode, collation, Verdicts.VERSION);
        }

        private void expand(String rule, int depth) {
            List<String> forms = GRAMMAR.stream()
                    .filter(line -> line.get(0).equals(rule))
                    .flatMap(line -> line.stream().skip(1))
                    .toList();
            for (String word : (depth > MAX_DEPTH ? forms.get(0) : pick(forms)).split(" ")) {
                switch (word) {
                    case "<t>" -> plant(random.nextBoolean());
                    case "<parent>" -> plant(true);
                    case "<text>" -> write(text());
                    default -> {
                        if (word.startsWith("<")) {
                            expand(word.substring(1, word.length() - 1), depth + 1);
                        } else {
                            write(random.nextBoolean() ? word : word.toLowerCase(Locale.ROOT));
                        }
                    }
                }
            }
        }

        private void plant(boolean qualified) {
            String table = pick(List.of("t", "1t", "$t$", "select_")) + planted.size();
            planted.add(new TableName(qualified ? "o" : "d", table));
            write((qualified ? quoted("o") + pick(List.of(".", " . ", "\n.")) : "") + quoted(table));
        }

        private String quoted(String name) {
            String quote = pick(List.of("", "`", ansiQuotes ? "\"" : "`"));
            return quote + name + quote;
        }

        private String text() {
            String backslash = backslashEscapes ? "\\'\\\\" : "\\";
            String highByte = collation == SJIS ? "\u0095\\" : "\u0095";
            return "'" + pick(List.of("", "''", "`", "\"", "/*", "-- ", "FROM decoy", backslash, highByte)) + "'";
        }

        private void write(String token) {
            sql.append(pick(List.of("%s", "%s", "%s", "/*! %s */", "/*!50700 %s */"))
                    .formatted(token));
            sql.append(pick(List.of(" ", " ", "\n", "/* ' */", " -- '\n", "#`\n", "/*+ ( */", "/*!99999 , decoy */")));
        }

        private <T> T pick(List<T> choices) {
            return choices.get(random.nextInt(choices.size()));
        }
    }

    @Property(seed = "21", tries = 3000)
    void findsEveryPlantedTableAndNoOther(@ForAll @IntRange(max = Integer.MAX_VALUE) int seed) {
        Planting planting = new Planting(seed);
        LoggedText logged = planting.logged();

        assertThat(LoggedStatement.of(logged))
                .describedAs("%s", new String(logged.text(), ISO_8859_1))
                .isEqualTo(new OnTables(planting.planted));
    }

    @Property(seed = "22", tries = 10_000)
    void answersADamagedStatementWithoutThrowingOrQuotingIt(@ForAll @IntRange(max = Integer.MAX_VALUE) int seed) {
        Random random = new Random(seed);
        byte[] text = CORPUS.get(random.nextInt(CORPUS.size())).logged().text().clone();
        byte[] signs = "'\"`\\.,()@/*!-#;1e \0\u0081\u00ff".getBytes(ISO_8859_1);
        for (int i = random.nextInt(4); i > 0; i--) {
            text[random.nextInt(text.length)] = signs[random.nextInt(signs.length)];
        }
        if (random.nextBoolean()) {
            text = Arrays.copyOf(text, random.nextInt(text.length));
        }

        LoggedStatement verdict = LoggedStatement.of(new LoggedText(
                text,
                random.nextBoolean() ? "d" : "",
                random.nextLong(),
                random.nextInt(330),
                random.nextInt(110_000)));

        if (verdict instanceof Unknown) {
            assertThat(verdict).isIn(REASONS);
        }
    }
}
