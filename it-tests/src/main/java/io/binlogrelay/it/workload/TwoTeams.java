package io.binlogrelay.it.workload;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Sql;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.SortedMap;
import java.util.TreeMap;

/**
 * Writes to the tables of an account with a {@link #FILTER} and to those of others, mixed in every way that can be
 * filtered. Each name, value and text that the account must not see holds the {@link #MARKER}, and nothing else does.
 */
public final class TwoTeams implements AutoCloseable {
    public static final String MARKER = "hush7q";

    public static final Map<String, Object> FILTER =
            Map.of("tables", List.of("shop.orders", "shop.order_*"), "exclude_tables", List.of("shop.order_" + MARKER));

    /** In the statements below, $ stands for the marker. */
    private static final List<String> SHOWN = List.of("shop.orders", "shop.order_items");

    private static final List<String> HIDDEN = List.of("shop.order_$", "shop.$_users", "$_hr.orders");

    public enum Kind {
        SHOWN_ROWS,
        HIDDEN_ROWS,
        MIXED_ROWS,
        /** Both orders of the tables, so that the end of the statement is on a hidden event in one of them. */
        MULTI_TABLE,
        /** Maps an allowed table, and changes only a hidden one. */
        MAPPED_BUT_UNCHANGED,
        TRIGGER,
        SAVEPOINTS,
        MYISAM,
        XA_SHOWN,
        XA_HIDDEN,
        SHOWN_DDL,
        HIDDEN_DDL,
        CREATE_SELECT,
        ACCOUNTS,
        PROGRAMS
    }

    private final Sql sql;
    private final MysqlVersion version;
    private final boolean gtids;
    private final Random random;
    private int ids;

    /** @param firstId lets a second writer go on with the tables of an earlier one */
    public TwoTeams(Mysql source, long seed, int firstId) {
        sql = source.connect();
        version = source.version();
        gtids = source.hasGtids();
        random = new Random(seed);
        ids = firstId;
    }

    public TwoTeams createTables() {
        exec("CREATE DATABASE shop", "CREATE DATABASE $_hr");
        SHOWN.forEach(table -> exec("CREATE TABLE " + table + " (id INT PRIMARY KEY, note LONGTEXT)"));
        HIDDEN.forEach(table -> exec("CREATE TABLE " + table + " (id INT PRIMARY KEY, note LONGTEXT COMMENT '$')"));
        exec(
                "CREATE TABLE shop.order_isam (id INT PRIMARY KEY) ENGINE=MyISAM",
                "CREATE TABLE $_hr.isam (note TEXT) ENGINE=MyISAM",
                "CREATE TABLE shop.order_watched (id INT PRIMARY KEY)",
                "CREATE TRIGGER shop.$_copy AFTER INSERT ON shop.order_watched FOR EACH ROW"
                        + " INSERT INTO shop.$_users VALUES (NEW.id, '$')",
                "BEGIN");
        SHOWN.forEach(table -> exec("INSERT INTO " + table + " VALUES (0, 'first')"));
        HIDDEN.forEach(table -> exec("INSERT INTO " + table + " VALUES (0, '$')"));
        exec("COMMIT");
        return this;
    }

    /** The database that the next statements have as their default. */
    public TwoTeams use(boolean hidden) {
        exec(hidden ? "USE $_hr" : "USE shop");
        return this;
    }

    /** Does nothing before MySQL 8.0. */
    public TwoTeams compress(boolean on) {
        if (version.atLeast(MysqlVersion.V8_0)) {
            exec("SET binlog_transaction_compression = " + on);
        }
        return this;
    }

    /** Whether the text of each change is logged too. */
    public TwoTeams logText(boolean on) {
        exec("SET binlog_rows_query_log_events = " + on);
        return this;
    }

    /** Does nothing before MySQL 8.4, or without GTIDs. */
    public TwoTeams tagGtids(boolean on) {
        if (gtids && version.atLeast(MysqlVersion.V8_4)) {
            exec(on ? "SET gtid_next = 'AUTOMATIC:teams'" : "SET gtid_next = 'AUTOMATIC'");
        }
        return this;
    }

    public TwoTeams write(Kind... kinds) {
        for (Kind kind : kinds) {
            write(kind);
        }
        return this;
    }

    /** Kinds and session settings by chance. */
    public TwoTeams writeAny(int count) {
        for (int i = 0; i < count; i++) {
            use(random.nextBoolean()).compress(random.nextBoolean()).logText(random.nextBoolean());
            tagGtids(random.nextInt(4) == 0).write(pick(List.of(Kind.values())));
        }
        return tagGtids(false);
    }

    /** Events of about this size, of each kind that is kept, left out or edited. They do not compress well. */
    public TwoTeams writeLarge(int bytes) {
        String noise =
                "(SELECT GROUP_CONCAT(HEX(RANDOM_BYTES(1000))) FROM (SELECT 1 FROM information_schema.collations a,"
                        + " information_schema.collations b LIMIT " + (bytes / 2000 + 1) + ") many)";
        int id = ++ids;
        exec(
                "SET group_concat_max_len = 1 << 30",
                "SET @large = " + noise,
                "INSERT INTO shop.$_users VALUES (" + id + ", CONCAT('$', @large, '$'))",
                "BEGIN",
                "INSERT INTO $_hr.orders VALUES (" + id + ", CONCAT('$', @large, '$'))",
                "INSERT INTO shop.orders VALUES (" + id + ", @large)",
                "COMMIT");
        updateBoth("shop.orders", "shop.$_users", id);
        return this;
    }

    /** Of {@link Mysql#tables()}, those that the filter allows. */
    public static SortedMap<String, String> shown(Mysql server) {
        SortedMap<String, String> tables = new TreeMap<>(server.tables());
        tables.keySet().removeIf(name -> name.contains(MARKER));
        return tables;
    }

    @Override
    public void close() {
        sql.close();
    }

    private void write(Kind kind) {
        int id = ++ids;
        switch (kind) {
            case SHOWN_ROWS -> exec(shownRow());
            case HIDDEN_ROWS -> exec(hiddenRow());
            case MIXED_ROWS -> {
                List<String> rows = new ArrayList<>(List.of(hiddenRow(), shownRow()));
                random.ints(random.nextInt(3), 0, 2).forEach(which -> rows.add(which == 0 ? hiddenRow() : shownRow()));
                exec("BEGIN");
                rows.forEach(this::exec);
                exec("COMMIT");
            }
            case MULTI_TABLE -> updateBoth(pick(SHOWN), pick(HIDDEN), 0);
            case MAPPED_BUT_UNCHANGED ->
                exec("UPDATE shop.orders s, shop.$_users h SET s.note = s.note, h.note = '$" + id + "'"
                        + " WHERE s.id = 0 AND h.id = 0");
            case TRIGGER -> exec("INSERT INTO shop.order_watched VALUES (" + id + "), (" + ++ids + ")");
            case SAVEPOINTS -> {
                exec("BEGIN", hiddenRow(), "SAVEPOINT $", hiddenRow(), "COMMIT");
                exec("BEGIN", hiddenRow(), "SAVEPOINT s", shownRow(), "ROLLBACK TO s", shownRow(), "COMMIT");
            }
            case MYISAM ->
                exec("INSERT INTO $_hr.isam VALUES ('$')", "INSERT INTO shop.order_isam VALUES (" + id + ")");
            case XA_SHOWN -> xa("x" + id, hiddenRow(), shownRow());
            case XA_HIDDEN -> xa("$" + id, hiddenRow());
            case SHOWN_DDL ->
                exec(
                        "CREATE TABLE shop.order_draft%d LIKE shop.orders".formatted(id),
                        "ALTER TABLE shop.order_draft%d ADD added INT DEFAULT 7, RENAME shop.order_new%d"
                                .formatted(id, id),
                        "INSERT INTO shop.order_new%d (id) VALUES (1)".formatted(id));
            case HIDDEN_DDL ->
                exec(
                        "CREATE TABLE $_hr.t" + id + " (n INT)",
                        "RENAME TABLE $_hr.t" + id + " TO shop.$" + id,
                        "DROP TABLE shop.$" + id);
            case CREATE_SELECT -> {
                if (!gtids || version.atLeast(MysqlVersion.V8_0)) {
                    exec(
                            "CREATE TABLE shop.order_copy" + id + " (PRIMARY KEY (id)) SELECT id FROM shop.$_users",
                            "CREATE TABLE $_hr.copy" + id + " SELECT id, '$' AS c FROM shop.orders WHERE id = 0");
                }
            }
            case ACCOUNTS ->
                exec(
                        "CREATE USER $" + id + " IDENTIFIED BY '$'",
                        "GRANT SELECT ON shop.orders TO $" + id,
                        "DROP USER $" + id);
            case PROGRAMS ->
                exec(
                        "CREATE PROCEDURE shop.p" + id + "() SELECT '$' FROM shop.orders",
                        "CREATE VIEW $_hr.v" + id + " AS SELECT * FROM shop.$_users");
        }
    }

    private void updateBoth(String shown, String hidden, int id) {
        String rest = " SET s.note = CONCAT(s.note, '.'), h.note = CONCAT(h.note, '$') WHERE s.id = " + id
                + " AND h.id = " + id;
        exec("UPDATE " + shown + " s STRAIGHT_JOIN " + hidden + " h" + rest);
        exec("UPDATE " + hidden + " h STRAIGHT_JOIN " + shown + " s" + rest);
    }

    private void xa(String id, String... statements) {
        String xid = "'" + id + "'";
        exec("XA START " + xid);
        exec(statements);
        exec("XA END " + xid);
        if (random.nextInt(3) == 0) {
            exec("XA COMMIT " + xid + " ONE PHASE");
        } else {
            exec("XA PREPARE " + xid, "XA COMMIT " + xid);
        }
    }

    /** The comment reaches the binlog only in a Rows_query event. */
    private String shownRow() {
        return "INSERT /* $ */ INTO " + pick(SHOWN) + " VALUES (" + ++ids + ", '" + "open ".repeat(random.nextInt(40))
                + "')";
    }

    private String hiddenRow() {
        return "INSERT INTO " + pick(HIDDEN) + " VALUES (" + ++ids + ", '" + "$ ".repeat(1 + random.nextInt(40)) + "')";
    }

    private <T> T pick(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    private void exec(String... statements) {
        for (String statement : statements) {
            sql.exec(statement.replace("$", MARKER));
        }
    }
}
