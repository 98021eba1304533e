package io.binlogrelay.it.workload;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Sql;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;
import java.util.stream.Collectors;
import java.util.stream.IntStream;

/**
 * Tables over every column type, and transactions on them, all from a seed. The tables also have NULLs, generated and
 * invisible columns, functional indexes, and a simple, a composite or no primary key. They are {@code rnd.t0} and so on.
 */
public final class RandomTables implements AutoCloseable {
    public static final String DATABASE = "rnd";

    private static final int TABLES = 6;

    /** Leaves room for every key to be moved up many times. */
    private static final int KEY_STEP = 1000;

    /** Each also has {@code k}, which differs in every row of a table with a key. */
    private record Table(String name, List<RandomColumn> columns) {}

    private final Random random;
    private final List<Table> tables = new ArrayList<>();
    private Sql sql;
    private MysqlVersion version;
    private int lastKey;

    /** Creates the tables, with a few rows in each. Every type is in at least one of them. */
    public RandomTables(Mysql source, long seed) {
        random = new Random(seed);
        sql = session(source);
        version = source.version();
        sql.exec("CREATE DATABASE " + DATABASE + " CHARACTER SET utf8mb4");
        List<RandomColumn> everyType = RandomColumn.everyType(version, random);
        Collections.shuffle(everyType, random);
        for (int number = 0; number < TABLES; number++) {
            List<RandomColumn> columns = new ArrayList<>(
                    everyType.subList(number * everyType.size() / TABLES, (number + 1) * everyType.size() / TABLES));
            List<RandomColumn> others = RandomColumn.everyType(version, random);
            random.ints(random.nextInt(5), 0, others.size()).forEach(other -> columns.add(others.get(other)));
            create(new Table(DATABASE + ".t" + number, columns), number);
        }
    }

    /** Goes on with the same tables on another server, as after a failover. */
    public RandomTables moveTo(Mysql next) {
        sql.close();
        sql = session(next);
        version = next.version();
        return this;
    }

    /** Commits exactly one transaction, which changes at least one row. From MySQL 8.0 on, half are compressed. */
    public void commitOne() {
        if (version.atLeast(MysqlVersion.V8_0)) {
            sql.exec("SET binlog_transaction_compression = " + random.nextBoolean());
        }
        sql.exec("SET binlog_rows_query_log_events = " + (random.nextInt(4) == 0), "BEGIN");
        int statements = random.nextInt(1, 7);
        int surelyInserts = random.nextInt(statements);
        for (int i = 0; i < statements; i++) {
            sql.exec(i == surelyInserts ? insert(anyTable()) : change(anyTable()));
        }
        sql.exec("COMMIT");
    }

    public RandomTables commit(int transactions) {
        for (int i = 0; i < transactions; i++) {
            commitOne();
        }
        return this;
    }

    /** {@code CHECKSUM TABLE} of each, beside what {@link Mysql#tables} says of it. */
    public static SortedMap<String, String> checksums(Mysql server) {
        SortedMap<String, String> sums = new TreeMap<>(server.tables());
        sums.keySet().removeIf(table -> !table.startsWith("`" + DATABASE + "`."));
        sums.replaceAll((table, rows) -> rows + ", checksum " + checksum(server, table));
        return sums;
    }

    @Override
    public void close() {
        sql.close();
    }

    /** With a JSON column, MySQL 5.7 gives another one for the same rows from time to time. */
    private static String checksum(Mysql server, String table) {
        boolean unsteady = !server.version().atLeast(MysqlVersion.V8_0)
                && server.sql().rows("SHOW CREATE TABLE " + table).toString().contains("` json ");
        return unsteady
                ? "none"
                : String.valueOf(server.sql().row("CHECKSUM TABLE " + table).get("Checksum"));
    }

    private static Sql session(Mysql server) {
        Sql session = server.connect();
        session.exec("SET NAMES utf8mb4", "SET time_zone = '+00:00'");
        return session;
    }

    private void create(Table table, int number) {
        boolean modern = version.atLeast(MysqlVersion.V8_0);
        List<String> parts = new ArrayList<>();
        for (int i = 0; i < table.columns().size(); i++) {
            parts.add("c" + i + " " + table.columns().get(i).type() + " NULL"
                    + (modern && random.nextInt(5) == 0 ? " INVISIBLE" : ""));
        }
        parts.add(random.nextInt(parts.size() + 1), "k INT NOT NULL");
        parts.add("part VARCHAR(10) NOT NULL DEFAULT 'part'");
        if (number % 2 == 0) {
            parts.add("doubled BIGINT AS (k * 2) VIRTUAL");
            parts.add("named VARCHAR(20) AS (CONCAT('k', k)) STORED");
        }
        if (modern && number >= TABLES / 2) {
            parts.add("INDEX ((k + 1))");
        }
        if (number % 3 > 0) {
            parts.add(number % 3 == 1 ? "PRIMARY KEY (k)" : "PRIMARY KEY (part(2), k)");
        }
        sql.exec("CREATE TABLE " + table.name() + " (" + String.join(", ", parts) + ")", insert(table), insert(table));
        tables.add(table);
    }

    private String change(Table table) {
        String some = " WHERE k DIV " + KEY_STEP + " % 3 = " + random.nextInt(3);
        int column = random.nextInt(table.columns().size());
        String assignment = "c" + column + " = " + value(table.columns().get(column));
        return switch (random.nextInt(6)) {
            case 0 ->
                "REPLACE INTO %s (k, c%d) SELECT MIN(k), %s FROM %1$s HAVING COUNT(*) > 0"
                        .formatted(table.name(), column, value(table.columns().get(column)));
            case 1 -> "DELETE FROM " + table.name() + some + " LIMIT 5";
            case 2 -> "UPDATE " + table.name() + " SET k = k + 1 ORDER BY k DESC";
            case 3 -> {
                Table other = tables.get((tables.indexOf(table) + 1) % TABLES);
                yield "UPDATE %s a, %s b SET a.%s, b.c0 = %s WHERE a.k DIV %d %% 4 = 0 AND b.k DIV %5$d %% 4 = 1"
                        .formatted(
                                table.name(),
                                other.name(),
                                assignment,
                                value(other.columns().get(0)),
                                KEY_STEP);
            }
            default -> "UPDATE " + table.name() + " SET " + assignment + some;
        };
    }

    private String insert(Table table) {
        String names = IntStream.range(0, table.columns().size())
                .mapToObj(n -> ", c" + n)
                .collect(Collectors.joining());
        String rows = IntStream.range(0, random.nextInt(1, 6))
                .mapToObj(row -> table.columns().stream()
                        .map(this::value)
                        .collect(Collectors.joining(", ", "(" + nextKey() + ", ", ")")))
                .collect(Collectors.joining(", "));
        return "INSERT INTO " + table.name() + " (k" + names + ") VALUES " + rows;
    }

    private int nextKey() {
        lastKey += KEY_STEP;
        return lastKey;
    }

    private String value(RandomColumn column) {
        return random.nextInt(5) == 0 ? "NULL" : column.value().get();
    }

    private Table anyTable() {
        return tables.get(random.nextInt(tables.size()));
    }
}
