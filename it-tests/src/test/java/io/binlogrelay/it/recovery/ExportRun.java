package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RandomTables;
import io.binlogrelay.it.workload.RichWorkload;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;

/**
 * One seeded history on real servers, with backups and points in time along the way. A backup and the export from it to a
 * later point must give the source's tables and GTIDs at that point. {@code -Dit.seed} chooses another history.
 */
final class ExportRun {
    private static final long SEED = Long.getLong("it.seed", 1);

    /** @param next the GTID of the transaction that follows, or its position */
    private record Point(Map<String, String> tables, String executed, String next) {}

    /** @param firstPoint the first that is no older */
    private record Dumped(Path file, int firstPoint) {}

    private final Lab lab;
    private final Random random = new Random(SEED);
    private final List<Point> points = new ArrayList<>();
    private final List<Dumped> backups = new ArrayList<>();
    private final List<Replica> servers = new ArrayList<>();
    private final Relay relay;
    private final Replica restored;

    /** The first server is the primary, and each of the others takes over in turn. */
    ExportRun(Lab lab, List<MysqlVersion> versions, String... options) {
        this.lab = lab;
        versions.forEach(version -> servers.add(lab.replica(version, withLogging(version, options))));
        restored = lab.replica(versions.get(versions.size() - 1), options);
        relay = lab.relay(servers.get(0))
                .set("source.max_backoff", "200ms")
                .jvmFlags("-Xmx96m")
                .start();
    }

    /** @param rich whether each primary also writes every kind of transaction that it has */
    ExportRun write(int pointsPerPrimary, boolean rich) {
        for (int i = 1; i < servers.size(); i++) {
            servers.get(i).followByGtid(servers.get(i - 1).port());
        }
        try (RandomTables tables = new RandomTables(servers.get(0), SEED)) {
            for (int turn = 0; turn < servers.size(); turn++) {
                Replica primary = servers.get(turn);
                if (turn > 0) {
                    takeOver(primary, servers.get(turn - 1));
                    tables.moveTo(primary);
                }
                backups.add(
                        new Dumped(Restore.dump(primary, lab.folder("dumps").resolve(turn + ".sql")), points.size()));
                if (rich) {
                    RichWorkload.runWithout(primary, RichWorkload.Part.LARGE_EVENT);
                }
                for (int i = 0; i < pointsPerPrimary; i++) {
                    tables.commit(1 + random.nextInt(8));
                    rotateAny(servers.subList(turn, servers.size()));
                    markPoint(primary, tables);
                }
                relay.awaitCaughtUp(primary);
            }
        }
        return this;
    }

    /** From the oldest backup to the newest point, and then between random ones. */
    ExportRun check(int randomRanges) {
        checkRange(backups.get(0), points.get(points.size() - 1));
        for (int i = 0; i < randomRanges; i++) {
            Dumped backup = backups.get(random.nextInt(backups.size()));
            checkRange(backup, points.get(random.nextInt(backup.firstPoint(), points.size())));
        }
        return this;
    }

    private void checkRange(Dumped backup, Point point) {
        Path files = lab.folder("export").resolve("files");
        String printed = relay.cli(
                        "export",
                        "data",
                        "--after-file",
                        backup.file().toString(),
                        "--before",
                        point.next(),
                        "--output",
                        files.toString(),
                        "--force")
                .orFail();
        Restore.load(backup.file(), restored);
        Restore.apply(files, restored);

        String what = "seed %d, from %s:%n%s".formatted(SEED, backup.file().getFileName(), printed);
        assertThat(restored.tables()).as(what).isEqualTo(point.tables());
        assertThat(restored.gtidExecuted()).as(what).isEqualTo(point.executed());
    }

    private void takeOver(Replica standby, Mysql primary) {
        lab.await("the standby to catch up", () -> standby.gtidExecuted().equals(primary.gtidExecuted()));
        standby.stopReplica();
        relay.repoint(standby.port());
    }

    /** A change of binlog_checksum begins a file too. */
    private void rotateAny(List<Replica> alive) {
        alive.get(random.nextInt(alive.size()))
                .exec(List.of(
                                "FLUSH LOCAL BINARY LOGS",
                                "SET GLOBAL binlog_checksum = NONE",
                                "SET GLOBAL binlog_checksum = CRC32")
                        .get(random.nextInt(3)));
    }

    private void markPoint(Mysql primary, RandomTables tables) {
        Map<String, String> before = primary.tables();
        String executed = primary.gtidExecuted();
        Position position = primary.position();
        tables.commitOne();
        String next = primary.hasGtids()
                ? primary.sql().value("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, '" + executed + "')")
                : position.toString();
        points.add(new Point(before, executed, next));
    }

    /** MySQL 5.7 does not log what it applies unless it is told to. */
    private static String[] withLogging(MysqlVersion version, String... options) {
        return version.atLeast(MysqlVersion.V8_0)
                ? options
                : Stream.concat(Stream.of("--log-slave-updates"), Stream.of(options))
                        .toArray(String[]::new);
    }
}
