package io.binlogrelay.it.workload;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Sql;
import java.util.EnumSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;

/** Writes every kind of transaction that a source's version has, into a new database on each run. */
public final class RichWorkload {
    public enum Part {
        DDL,
        ROWS,
        STATEMENTS,
        MYISAM,
        /** Only without GTIDs, which forbid it. */
        MIXED_ENGINES,
        XA,
        SAVEPOINTS,
        /** On 5.7 only without GTIDs. */
        CREATE_SELECT,
        ROTATION,
        /** From 8.0 on. */
        COMPRESSED,
        /** From 8.4 on, with GTIDs. */
        TAGGED_GTIDS,
        /** One event of 40 MB. */
        LARGE_EVENT,
        CHECKSUM_CHANGE
    }

    private static final AtomicInteger RUNS = new AtomicInteger();

    private final Sql sql;
    private final MysqlVersion version;
    private final boolean gtids;
    private final String database = "rich" + RUNS.incrementAndGet();

    private RichWorkload(Mysql source, Sql sql) {
        this.sql = sql;
        version = source.version();
        gtids = source.hasGtids();
    }

    public static void run(Mysql source) {
        runWithout(source);
    }

    public static void runWithout(Mysql source, Part... leftOut) {
        Set<Part> parts = EnumSet.allOf(Part.class);
        parts.removeAll(List.of(leftOut));
        try (Sql sql = source.connect()) {
            RichWorkload workload = new RichWorkload(source, sql);
            workload.createTables();
            parts.forEach(workload::write);
        }
    }

    private void createTables() {
        sql.exec(
                "CREATE DATABASE " + database + " CHARACTER SET utf8mb4",
                "USE " + database,
                "CREATE TABLE plain (n INT, note VARCHAR(2000))");
    }

    private void write(Part part) {
        switch (part) {
            case DDL -> ddl();
            case ROWS -> rows();
            case STATEMENTS -> statements();
            case MYISAM ->
                sql.exec(
                        "CREATE TABLE isam (n INT) ENGINE=MyISAM",
                        "INSERT INTO isam VALUES (1), (2), (3)",
                        "UPDATE isam SET n = n + 10 WHERE n > 1");
            case MIXED_ENGINES -> mixedEngines();
            case XA -> xa();
            case SAVEPOINTS -> savepoints();
            case CREATE_SELECT -> {
                if (!gtids || version.atLeast(MysqlVersion.V8_0)) {
                    sql.exec("CREATE TABLE copied AS SELECT * FROM plain");
                }
            }
            case ROTATION -> sql.exec("FLUSH BINARY LOGS", "FLUSH BINARY LOGS", insert("after an empty file"));
            case COMPRESSED -> compressed();
            case TAGGED_GTIDS -> tagged();
            case LARGE_EVENT ->
                sql.exec(
                        "CREATE TABLE large (body LONGBLOB)",
                        "INSERT INTO large VALUES (REPEAT('0123456789', 4000000))");
            case CHECKSUM_CHANGE ->
                sql.exec(
                        "SET GLOBAL binlog_checksum = NONE",
                        insert("without a checksum"),
                        "SET GLOBAL binlog_checksum = CRC32",
                        insert("with a checksum again"));
        }
    }

    private void ddl() {
        sql.exec(
                "CREATE TABLE draft (n INT)",
                "INSERT INTO draft VALUES (1)",
                "ALTER TABLE draft ADD COLUMN added INT DEFAULT 7, ADD INDEX (n)",
                "RENAME TABLE draft TO altered",
                "CREATE TABLE dropped LIKE altered",
                "TRUNCATE dropped",
                "DROP TABLE dropped");
    }

    private void rows() {
        sql.exec(
                "CREATE TABLE typed (n BIGINT, price DECIMAL(10,2), seen DATETIME(6), doc JSON, raw BLOB, word TEXT)",
                "INSERT INTO typed VALUES (-1, 9.99, NOW(6), '{\"a\": [1, null]}', x'00ff', 'déjà vu 漢字'),"
                        + " (NULL, NULL, NULL, NULL, NULL, NULL)",
                "INSERT INTO plain VALUES (1, REPEAT('a', 900)), (2, REPEAT('b', 900)), (3, REPEAT('c', 900))",
                "SET binlog_rows_query_log_events = ON",
                "BEGIN",
                // Enough rows for one statement to need several row events.
                "INSERT INTO plain SELECT a.n + b.n * 3 + c.n * 9, a.note FROM plain a, plain b, plain c",
                "UPDATE plain, typed SET plain.n = plain.n + 100, typed.price = 1 WHERE plain.n = 1 AND typed.n = -1",
                "DELETE FROM plain WHERE n > 30 AND n < 100",
                "COMMIT",
                "SET binlog_rows_query_log_events = OFF");
    }

    private void statements() {
        sql.exec(
                "CREATE TABLE counted (id INT AUTO_INCREMENT PRIMARY KEY, n BIGINT, note VARCHAR(40))",
                "SET binlog_format = STATEMENT",
                "SET @note = 'from a variable'",
                "INSERT INTO counted (n, note) VALUES (FLOOR(RAND() * 1000000), @note)",
                "BEGIN",
                "INSERT INTO counted (n, note) VALUES (LAST_INSERT_ID(), 'COMMIT')",
                insert("ROLLBACK"),
                "COMMIT",
                "SET binlog_format = ROW");
    }

    private void mixedEngines() {
        if (!gtids) {
            sql.exec(
                    "CREATE TABLE mixed (n INT) ENGINE=MyISAM",
                    "SET binlog_format = STATEMENT",
                    "BEGIN",
                    insert("rolled back"),
                    "INSERT INTO mixed VALUES (1)",
                    "ROLLBACK",
                    "BEGIN",
                    insert("kept"),
                    "SAVEPOINT s",
                    "INSERT INTO mixed VALUES (2)",
                    insert("undone"),
                    "ROLLBACK TO s",
                    "COMMIT",
                    "SET binlog_format = ROW");
        }
    }

    private void xa() {
        for (String outcome : List.of("COMMIT", "ROLLBACK")) {
            String xid = "'" + database + outcome + "'";
            sql.exec(
                    "XA START " + xid,
                    insert("xa " + outcome),
                    "XA END " + xid,
                    "XA PREPARE " + xid,
                    "XA " + outcome + " " + xid);
        }
        String xid = "'" + database + "'";
        sql.exec("XA START " + xid, insert("one phase"), "XA END " + xid, "XA COMMIT " + xid + " ONE PHASE");
    }

    private void savepoints() {
        sql.exec(
                "BEGIN", insert("before"), "SAVEPOINT s", insert("undone"), "ROLLBACK TO s", insert("after"), "COMMIT");
    }

    private void compressed() {
        if (version.atLeast(MysqlVersion.V8_0)) {
            sql.exec(
                    "SET binlog_transaction_compression = ON",
                    "BEGIN",
                    insert("zip".repeat(500)),
                    insert("zip"),
                    "COMMIT",
                    "SET binlog_transaction_compression = OFF");
        }
    }

    private void tagged() {
        if (gtids && version.atLeast(MysqlVersion.V8_4)) {
            sql.exec(
                    "SET gtid_next = 'AUTOMATIC:rich'",
                    insert("tagged"),
                    insert("tagged too"),
                    "SET gtid_next = 'AUTOMATIC'");
        }
    }

    private static String insert(String note) {
        return "INSERT INTO plain VALUES (0, '" + note + "')";
    }
}
