package io.binlogrelay.it.workload;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.ServerException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Several connections that commit every kind of transaction at once, in every engine, and reconnect when the source goes
 * away. A crash can leave a source's MyISAM tables, XA transactions and DDL at odds with its binlog. So those only add
 * rows and use each name once, and whatever reaches the binlog can be applied.
 */
public final class MixedWriters implements AutoCloseable {
    private enum Kind {
        INNODB,
        SAVEPOINT,
        STATEMENT,
        LOAD_DATA,
        MYISAM,
        OTHER_ENGINE,
        MIXED_ENGINES,
        XA_COMMIT,
        XA_ROLLBACK,
        XA_ONE_PHASE,
        XA_EMPTY,
        /** Larger than the buffer through which MySQL writes its binlog, so that a kill can tear it. */
        XA_LARGE,
        DDL,
        CREATE_SELECT,
        COMPRESSED,
        TAGGED_GTID,
        FOREIGN_GTID,
        EMPTY
    }

    private static final int CONNECTIONS = 4;
    private static final int FOREIGN_UUIDS = 3;
    private static final int MAX_PAUSE_MS = 20;
    private static final long RECONNECT_PAUSE_MS = 100;
    /** DDL costs a server a hundred times as much as an insert, so only one turn in this many is taken. */
    private static final int DDL_TURNS = 25;

    private static final List<String> OTHER_ENGINES = List.of("MEMORY", "ARCHIVE", "BLACKHOLE");

    private final Mysql source;
    private final List<Kind> kinds;
    private final Path loadFile;
    private final AtomicLong ids = new AtomicLong();
    private final AtomicLong foreignGtids = new AtomicLong();
    private final Map<Kind, Long> commits = new ConcurrentHashMap<>();
    private final Map<Kind, String> lastErrors = new ConcurrentHashMap<>();
    private final Random seeds;
    private ExecutorService threads = Executors.newCachedThreadPool();
    private volatile boolean running;

    /** Creates the tables. Nothing is written until {@link #start}. */
    public MixedWriters(Mysql source, long seed) {
        this.source = source;
        seeds = new Random(seed);
        boolean gtids = source.hasGtids();
        kinds = Arrays.stream(Kind.values())
                .filter(kind -> exists(kind, source.version(), gtids))
                .toList();
        loadFile = Unchecked.get(() -> Files.writeString(source.folder().resolve("rows.txt"), "1\tloaded\n"));
        source.exec(
                "CREATE DATABASE mixed",
                "CREATE TABLE mixed.counter (id INT PRIMARY KEY, n BIGINT)",
                "INSERT INTO mixed.counter VALUES (1, 0)",
                "CREATE TABLE mixed.numbered (id BIGINT AUTO_INCREMENT PRIMARY KEY, n BIGINT)");
        for (String engine : List.of("InnoDB", "MyISAM", "MEMORY", "ARCHIVE", "BLACKHOLE")) {
            source.exec("CREATE TABLE mixed.in_%1$s (n BIGINT, note VARCHAR(100)) ENGINE=%1$s".formatted(engine));
        }
    }

    public void start() {
        running = true;
        threads = Executors.newCachedThreadPool();
        for (int i = 0; i < CONNECTIONS; i++) {
            Random random = new Random(seeds.nextLong());
            threads.execute(() -> Unchecked.run(() -> keepWriting(random)));
        }
    }

    /** Returns once no commit is under way. The writers can be started again. */
    @Override
    public void close() {
        running = false;
        threads.shutdown();
        source.lab().await("the writers' last commits", threads::isTerminated);
    }

    public long commits() {
        return commits.values().stream().mapToLong(Long::longValue).sum();
    }

    /** Each kind that has never been committed, with its last error. Errors are expected while the source is away. */
    public List<String> neverCommitted() {
        return kinds.stream()
                .filter(kind -> !commits.containsKey(kind))
                .map(kind -> kind + ": " + lastErrors.get(kind))
                .toList();
    }

    private static boolean exists(Kind kind, MysqlVersion version, boolean gtids) {
        return switch (kind) {
            case MIXED_ENGINES -> !gtids;
            case CREATE_SELECT -> !gtids || version.atLeast(MysqlVersion.V8_0);
            case COMPRESSED -> version.atLeast(MysqlVersion.V8_0);
            case TAGGED_GTID -> gtids && version.atLeast(MysqlVersion.V8_4);
            case FOREIGN_GTID, EMPTY -> gtids;
            default -> true;
        };
    }

    private void keepWriting(Random random) throws InterruptedException {
        while (running) {
            try (Sql sql = Sql.connect(source.port(), Login.ADMIN)) {
                sql.exec("USE mixed");
                while (running) {
                    write(sql, kinds.get(random.nextInt(kinds.size())), random);
                    Thread.sleep(random.nextInt(MAX_PAUSE_MS));
                }
            } catch (ServerException sourceIsAway) {
                Thread.sleep(RECONNECT_PAUSE_MS);
            }
        }
    }

    private void write(Sql sql, Kind kind, Random random) {
        boolean costly = kind == Kind.DDL || kind == Kind.CREATE_SELECT;
        if (costly && random.nextInt(DDL_TURNS) != 0 && commits.containsKey(kind)) {
            return;
        }
        try {
            statements(kind, ids.incrementAndGet(), random).forEach(sql::exec);
            commits.merge(kind, 1L, Long::sum);
        } catch (ServerException e) {
            lastErrors.put(kind, e.toString());
            throw e;
        }
    }

    private List<String> statements(Kind kind, long id, Random random) {
        String innodb = insert("InnoDB", id);
        String myisam = insert("MyISAM", id);
        return switch (kind) {
            case INNODB -> List.of("BEGIN", innodb, "UPDATE counter SET n = n + 1", "COMMIT");
            case SAVEPOINT -> List.of("BEGIN", innodb, "SAVEPOINT s", innodb, "ROLLBACK TO s", innodb, "COMMIT");
            case STATEMENT ->
                asStatements("SET @n = " + id, "INSERT INTO numbered (n) VALUES (@n + FLOOR(RAND() * 1000))");
            case LOAD_DATA -> asStatements("LOAD DATA INFILE '" + loadFile + "' INTO TABLE in_InnoDB");
            case MYISAM -> List.of(myisam);
            case OTHER_ENGINE -> List.of(insert(OTHER_ENGINES.get(random.nextInt(OTHER_ENGINES.size())), id));
            case MIXED_ENGINES -> asStatements("BEGIN", innodb, myisam, random.nextBoolean() ? "COMMIT" : "ROLLBACK");
            case XA_COMMIT -> xa(id, innodb, "XA PREPARE '%d'", "XA COMMIT '%d'");
            case XA_ROLLBACK -> xa(id, innodb, "XA PREPARE '%d'", "XA ROLLBACK '%d'");
            case XA_ONE_PHASE -> xa(id, innodb, "XA COMMIT '%d' ONE PHASE");
            case XA_EMPTY -> xa(id, "DO 0", "XA PREPARE '%d'", "XA COMMIT '%d'");
            case XA_LARGE ->
                xa(id, innodb + (", (0, '" + "x".repeat(100) + "')").repeat(100), "XA PREPARE '%d'", "XA COMMIT '%d'");
            case DDL -> List.of("CREATE TABLE t" + id + " (n INT)", "DROP TABLE t" + id);
            case CREATE_SELECT -> List.of("CREATE TABLE t" + id + " AS SELECT 1 AS n", "DROP TABLE t" + id);
            case COMPRESSED ->
                with("binlog_transaction_compression = ON", "binlog_transaction_compression = OFF", innodb);
            case TAGGED_GTID ->
                with("gtid_next = 'AUTOMATIC:mixed'", "gtid_next = AUTOMATIC", random.nextBoolean() ? innodb : myisam);
            case FOREIGN_GTID -> with(foreignGtid(), "gtid_next = AUTOMATIC", random.nextBoolean() ? innodb : myisam);
            case EMPTY -> with(foreignGtid(), "gtid_next = AUTOMATIC", "BEGIN", "COMMIT");
        };
    }

    /** Takes turns among a few uuids, and leaves few gaps, so that a file's Previous_gtids stays small. */
    private String foreignGtid() {
        long count = foreignGtids.getAndIncrement();
        return "gtid_next = '" + new UUID(1, count % FOREIGN_UUIDS) + ":" + (count / FOREIGN_UUIDS + 1) + "'";
    }

    private static String insert(String engine, long id) {
        return "INSERT INTO in_" + engine + " VALUES (" + id + ", REPEAT('x', 100))";
    }

    private static List<String> asStatements(String... statements) {
        return with("binlog_format = STATEMENT", "binlog_format = ROW", statements);
    }

    private static List<String> with(String setting, String afterwards, String... statements) {
        List<String> all = new ArrayList<>(List.of("SET " + setting));
        all.addAll(List.of(statements));
        all.add("SET " + afterwards);
        return all;
    }

    private static List<String> xa(long id, String work, String... endings) {
        List<String> all = new ArrayList<>(List.of("XA START '" + id + "'", work, "XA END '" + id + "'"));
        Arrays.stream(endings).map(ending -> ending.formatted(id)).forEach(all::add);
        return all;
    }
}
