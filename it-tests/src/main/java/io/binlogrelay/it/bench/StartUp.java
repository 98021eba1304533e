package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.util.List;
import java.util.function.Supplier;
import java.util.function.ToDoubleFunction;

/**
 * How long a restart after kill -9 holds commits up: from the launch until a client has a transaction that was committed
 * while the relay was down. And how long the short commands take.
 */
final class StartUp {
    private static final int FEW_FILES = 100;
    private static final int FILLER_BYTES = 1 << 20;
    private static final double FLAT = 1.25;

    /** With this the launcher leaves class data to Java, which has an archive only of its own classes. */
    private static final String NO_ARCHIVE = "-Xshare:auto";

    private final Rig rig;
    private final int manyFiles;

    private StartUp(Rig rig) {
        this.rig = rig;
        manyFiles = 20 * rig.scale.files();
    }

    static void run(Rig rig) {
        new StartUp(rig).run();
    }

    private void run() {
        // The source keeps two files, the first of them without a transaction.
        rig.source.exec("RESET BINARY LOGS AND GTIDS TO " + (manyFiles - 1));
        rig.source.rotate();
        rig.fill(1);
        Relay few = storeOf(FEW_FILES);
        Relay plain = storeOf(FEW_FILES).jvmFlags(NO_ARCHIVE);
        Relay many = storeOf(manyFiles);
        Mysql busy = sourceWithAFullFile();
        Relay full = rig.relay(busy).start();
        full.awaitCaughtUp(busy);
        full.kill();

        List<Rounds<Launch>> rounds = rig.alternate(List.of(
                () -> restart(few, rig.source),
                () -> restart(plain, rig.source),
                () -> restart(many, rig.source),
                () -> restart(full, busy)));

        String time = "s from launch to a new transaction";
        String fewFiles = FEW_FILES + " small files";
        Rounds<Launch> base = rounds.get(0);
        rig.report.row(
                "After kill -9, " + time,
                base.of(Launch::seconds),
                "no class-data archive",
                rounds.get(1).of(Launch::seconds),
                "");
        compare("%,d files, %s".formatted(manyFiles, time), rounds.get(2), fewFiles, base, Launch::seconds, 2);
        compare("A full active file, " + time, rounds.get(3), fewFiles, base, Launch::seconds, FLAT);
        compare("A full active file, MiB read until then", rounds.get(3), fewFiles, base, Launch::readMib, FLAT);
        commands(few);
    }

    private void commands(Relay relay) {
        relay.start().awaitSyncer("streaming");
        Supplier<Double> version = () -> millis(() -> relay.cli("--version"));
        Supplier<Double> status = () -> millis(() -> relay.cliWithConfig("status"));
        // The relay loads what it needs for a report at the first request.
        relay.cliWithConfig("status").orFail();
        List<Rounds<Double>> rounds = rig.alternate(3 * rig.scale.rounds(), List.of(version, status));
        Figure versionMs = rounds.get(0).of(each -> each);
        Figure statusMs = rounds.get(1).of(each -> each);
        rig.report.row("`--version`, ms", versionMs, Report.below(100, versionMs));
        rig.report.row("`status`, ms", statusMs, Report.below(300, statusMs));
    }

    private void compare(
            String measure,
            Rounds<Launch> rounds,
            String peerName,
            Rounds<Launch> peer,
            ToDoubleFunction<Launch> of,
            double bound) {
        rig.report.rowAtMost(measure, rounds.of(of), peerName, peer.of(of), bound);
    }

    private Relay storeOf(int files) {
        Relay relay = rig.caughtUp(rig.relay(rig.source));
        relay.stop();
        EarlierFiles.add(relay, manyFiles - 1, files - 2);
        if (files == FEW_FILES) {
            relay.cli("verify", relay.dataDir().toString()).orFail();
        }
        return relay;
    }

    /** Nine tenths of the size at which the source would rotate. */
    private Mysql sourceWithAFullFile() {
        Mysql source = rig.lab.source("--sync-binlog=0");
        source.exec(
                "CREATE DATABASE bench",
                "CREATE TABLE bench.t (id INT, text MEDIUMBLOB) ENGINE = BLACKHOLE",
                "RESET BINARY LOGS AND GTIDS");
        for (long bytes = 0; bytes < rig.scale.bigFileBytes() * 9 / 10; bytes += FILLER_BYTES) {
            source.exec("INSERT INTO bench.t VALUES (1, REPEAT('x', " + FILLER_BYTES + "))");
        }
        return source;
    }

    private Launch restart(Relay relay, Mysql source) {
        String executed = source.sql().value("SELECT @@gtid_executed");
        long has = Long.parseLong(executed.replaceAll(".*\\D", ""));
        source.exec(Rig.COMMIT);
        Launch launch = Launch.of(rig.lab, relay, source.uuid(), has);
        relay.kill();
        return launch;
    }

    private static double millis(Supplier<Program.Result> command) {
        long began = System.nanoTime();
        command.get().orFail();
        return (System.nanoTime() - began) / 1e6;
    }
}
