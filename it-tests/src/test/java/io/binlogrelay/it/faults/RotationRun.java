package io.binlogrelay.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.ReplicaStatus;
import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.MixedWriters;
import java.nio.file.Files;
import java.util.ArrayList;
import java.util.Collections;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.function.BooleanSupplier;

/**
 * Disturbs a source and its relay again and again, while {@link MixedWriters} fill files of 4 KiB. The relay must never
 * halt, and its replica must end up like one that follows the source directly. The source's own tables are no measure,
 * as a kill can leave them at odds with its binlog. The seed fixes the disturbances and what each writer does, but not
 * how their steps interleave.
 */
final class RotationRun {
    private enum Disturbance {
        KILL_SOURCE,
        KILL_SOURCE_AGAIN_AS_IT_STARTS,
        RESTART_SOURCE,
        KILL_RELAY,
        KILL_DUMP_THREADS,
        SWITCH_SEMI_SYNC,
        SWITCH_CHECKSUM,
        FLUSH_LOGS
    }

    /** The source purges after each comparison, since the relay's every probe lists its files. */
    private static final int ROTATIONS_PER_COMPARISON = 250;

    private static final int LONGEST_START_MS = 6000;

    private final Lab lab;
    private final Random random;
    private final boolean gtids;
    private final String semiSyncRole;
    private final Mysql source;
    private final Replica direct;
    private final Replica relayed;
    private final Relay relay;
    private final MixedWriters writers;
    private final List<Disturbance> due = new ArrayList<>();
    private final Map<Disturbance, Integer> done = new EnumMap<>(Disturbance.class);
    private boolean semiSync = true;
    private int directRestarts;

    RotationRun(Lab lab, MysqlVersion version, boolean gtids, long seed) {
        this.lab = lab;
        this.gtids = gtids;
        random = new Random(seed);
        semiSyncRole = version.atLeast(MysqlVersion.V8_0) ? "source" : "master";
        String mode = gtids ? "--gtid-mode=ON" : Mysql.GTID_OFF;
        source = lab.source(
                version,
                mode,
                "--max-binlog-size=4096",
                "--myisam-recover-options=FORCE",
                "--log-error-verbosity=1",
                "--plugin-load-add=semisync_" + semiSyncRole + ".so",
                "--rpl-semi-sync-" + semiSyncRole + "-timeout=300");
        // A crash can make the source give a GTID out twice. Replicas skip the second transaction, and may then miss
        // the table that a DROP names, or the XA transaction that a commit does.
        // Parallel workers can deadlock over the order of their commits, and MySQL then cannot retry a MyISAM write.
        String[] options = {
            mode,
            "--slave-skip-errors=1051,1397",
            "--log-slave-updates=" + (gtids ? "ON" : "OFF"),
            "--sync-binlog=0",
            "--slave-parallel-workers=" + (version.atLeast(MysqlVersion.V8_0) ? 1 : 0)
        };
        direct = lab.replica(version, options);
        relayed = lab.replica(version, options);
        relay = lab.relay(source)
                .withoutLeakDetection()
                .set("source.semi_sync", true)
                .set("source.max_backoff", "200ms")
                .start();
        writers = lab.own(new MixedWriters(source, random.nextLong()));
        // By position it always applies the first of two transactions with one GTID. By GTID, timing would decide.
        direct.followByPosition(source.port(), Position.FIRST);
        if (gtids) {
            relayed.followByGtid(relay.port());
        } else {
            relayed.followByPosition(relay.port(), Position.FIRST);
        }
    }

    /** Returns a line that says what was done. */
    String run(int rotations, int rotationsPerDisturbance) {
        applySemiSync();
        writers.start();
        long compared = 0;
        while (rotations() < rotations) {
            long goal = rotations() + 1 + random.nextInt(2 * rotationsPerDisturbance);
            await("rotation " + goal, () -> rotations() >= goal);
            disturb();
            if (rotations() >= compared + ROTATIONS_PER_COMPARISON) {
                compare();
                compared = rotations();
                writers.start();
            }
        }
        compare();
        assertThat(writers.neverCommitted()).isEmpty();
        verify();
        return "MySQL %s, GTIDs %s: %d rotations with no halt, %d transactions, %s; the direct replica needed %d restarts"
                .formatted(
                        source.version(), gtids ? "on" : "off", rotations(), writers.commits(), done, directRestarts);
    }

    /** A GTID that the source gave out twice is a fault to report, but it is the source's. */
    private void verify() {
        Program.Result result = relay.cli("verify", relay.dataDir().toString());
        List<String> faults =
                result.out().lines().filter(line -> line.startsWith("fault: ")).toList();
        assertThat(faults).allMatch(fault -> fault.endsWith("which earlier files hold too"));
        if (faults.isEmpty()) {
            result.orFail();
        }
        faults.forEach(System.out::println);
    }

    private long rotations() {
        String file = source.position().file();
        return Long.parseLong(file.substring(file.indexOf('.') + 1)) - 1;
    }

    /** Every disturbance has its turn before any has another. */
    private void disturb() {
        if (due.isEmpty()) {
            due.addAll(List.of(Disturbance.values()));
            Collections.shuffle(due, random);
        }
        Disturbance next = due.remove(0);
        done.merge(next, 1, Integer::sum);
        switch (next) {
            case KILL_SOURCE -> {
                source.kill();
                startSource();
            }
            case KILL_SOURCE_AGAIN_AS_IT_STARTS -> {
                source.kill();
                killAsItStarts();
                startSource();
            }
            case RESTART_SOURCE -> {
                source.stop();
                startSource();
            }
            case KILL_RELAY -> {
                relay.kill();
                relay.set("source.semi_sync", random.nextBoolean()).start();
            }
            case KILL_DUMP_THREADS -> killDumpThreads();
            case SWITCH_SEMI_SYNC -> {
                semiSync = !semiSync;
                applySemiSync();
            }
            case SWITCH_CHECKSUM ->
                source.exec("SET GLOBAL binlog_checksum = IF(@@GLOBAL.binlog_checksum = 'NONE', 'CRC32', 'NONE')");
            case FLUSH_LOGS -> source.exec("FLUSH BINARY LOGS", "FLUSH BINARY LOGS");
        }
    }

    private void startSource() {
        source.start();
        applySemiSync();
    }

    /** At a random moment, or just as the server has listed its new file, whichever comes first. */
    private void killAsItStarts() {
        long listed = listedBytes();
        long deadline = System.nanoTime() + random.nextInt(LONGEST_START_MS) * 1_000_000L;
        source.launch();
        while (listedBytes() == listed && System.nanoTime() < deadline) {
            Unchecked.run(() -> Thread.sleep(1));
        }
        source.kill();
    }

    private long listedBytes() {
        return source.binlog("binlog.index").toFile().length();
    }

    private void applySemiSync() {
        source.exec("SET GLOBAL rpl_semi_sync_%s_enabled = %s".formatted(semiSyncRole, semiSync));
    }

    private void killDumpThreads() {
        source.killDumps(random.nextBoolean() ? "KILL" : "KILL QUERY");
    }

    private void compare() {
        writers.close();
        await("the relay to catch up", () -> relay.position().equals(source.position()));
        for (Replica replica : List.of(direct, relayed)) {
            await(replica.name() + " to apply everything", () -> {
                ReplicaStatus status = replica.status();
                return status.read().equals(source.position())
                        && status.get("Replica_SQL_Running_State").contains("has read all relay log");
            });
        }
        await(
                "equal replicas",
                () -> relayed.gtidExecuted().equals(direct.gtidExecuted())
                        && relayed.tables().equals(direct.tables()));
        List<String> files = source.binlogNames();
        for (String file : files.subList(0, files.size() - 1)) {
            assertThat(Unchecked.get(() -> Files.mismatch(source.binlog(file), relay.binlog(file))))
                    .as("the first difference in " + file)
                    .isEqualTo(-1);
        }
        assertThat(relay.log()).doesNotContain("ERROR");
        source.exec("PURGE BINARY LOGS TO '" + files.get(files.size() - 1) + "'");
    }

    /** Gives up as soon as anything has stopped for good. */
    private void await(String what, BooleanSupplier condition) {
        lab.await(what, () -> {
            ReplicaStatus oracle = direct.status();
            if (oracle.failed() && oracle.sqlErrno() == 0) {
                // MySQL 5.7 can fail to read a file that it has just begun.
                directRestarts++;
                direct.startReplica();
            } else if (oracle.failed()) {
                throw lab.failure("MySQL's own replica has stopped, so the run shows nothing about the relay");
            }
            if (relay.status().get("Syncer_State").equals("halted")) {
                throw lab.failure("the relay has halted, after " + done);
            }
            if (relayed.status().failed()) {
                throw lab.failure("the relay's replica has stopped, after " + done);
            }
            return condition.getAsBoolean();
        });
    }
}
