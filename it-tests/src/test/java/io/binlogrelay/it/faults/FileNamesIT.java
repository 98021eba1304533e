package io.binlogrelay.it.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.sql.ResultSet;
import java.sql.SQLException;
import java.sql.Statement;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/**
 * Odd base names of the source's binlog, beside replicas that follow it directly. A name is bytes to MySQL, so each
 * character of a name here stands for one byte.
 */
class FileNamesIT {
    private static final String CYRILLIC = new String("ж".getBytes(UTF_8), ISO_8859_1);
    private static final String CONTROL = "\t\r\1\177";

    /** With its number, a name then has the 255 bytes that Linux allows. */
    private static final String LONGEST = CYRILLIC.repeat(122) + CONTROL;

    @AutoClose
    private final Lab lab = new Lab();

    /** Later replicas cannot save a name that is not UTF-8. */
    @Test
    @Tag("soak")
    void aLongNameWithControlCharactersThatIsNotUtf8() throws Exception {
        carriesOn(MysqlVersion.V5_7, "b\374cher" + CONTROL + CYRILLIC.repeat(119));
    }

    @Tag("soak")
    @ParameterizedTest
    @EnumSource
    @Tag("soak")
    void aLongNameWithControlCharacters(MysqlVersion version) throws Exception {
        carriesOn(version, LONGEST);
    }

    /** MySQL takes all of it for an extension, and calls the first file ".000001". */
    @Tag("soak")
    @ParameterizedTest
    @EnumSource
    void aNameThatStartsWithADot(MysqlVersion version) throws Exception {
        carriesOn(version, ".binlog");
    }

    /** From the second generation on, the name that is served is longer than any that MySQL can have. */
    @Tag("soak")
    @Test
    void aLongNameGetsAGenerationsPrefix() {
        String base = "\r" + "x".repeat(247);
        Mysql source = lab.source("--log-bin=" + base, "--log-bin-index=odd.index");
        Replica replica = lab.replica();
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").start();
        Relay child = lab.relay(relay).set("source.max_backoff", "20ms").start();
        RowWriter.write(source, 1);
        source.rotate();
        relay.awaitCaughtUp(source);
        replica.followByPosition(child.port(), Position.startOf("")).awaitEqual(source);

        relay.exec("STOP REPLICA");
        String executed = source.gtidExecuted();
        source.exec("RESET BINARY LOGS AND GTIDS", "SET GLOBAL gtid_purged = '" + executed + "'");
        relay.exec("START REPLICA");
        RowWriter.write(source, 1);
        replica.awaitEqual(source);
        child.restart();
        source.rotate();
        RowWriter.write(source, 1);

        replica.awaitEqual(source);
        assertThat(child.position().file()).startsWith("zz-0002-").endsWith(base + ".000002");
    }

    /** To learn of such GTIDs, the relay has to name the file in a statement. */
    @Test
    void aNameThatNeedsEscapingHidesNoUnloggedGtid() {
        Mysql source = lab.source("--log-bin=a\\'b", "--sql-mode=NO_BACKSLASH_ESCAPES");
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").start();
        relay.awaitSyncer("streaming");
        String unlogged = "11111111-1111-1111-1111-111111111111:1";

        source.exec("SET GLOBAL gtid_purged = '+" + unlogged + "'");

        lab.await("the relay to learn of it", () -> relay.gtidExecuted().equals(unlogged));
    }

    /** MySQL drops the last extension, finds another, and writes each new file over the one called "a.b". */
    @Test
    void aNameThatGetsNoNumberIsChanged() {
        Mysql source = lab.source(MysqlVersion.V5_7, "--log-bin=a.b.c");
        Replica direct = lab.replica(MysqlVersion.V5_7);
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").launch();
        RowWriter.write(source, 1);
        direct.followByGtid(source.port()).awaitEqual(source);
        direct.stopReplica();
        RowWriter.write(source, 1);
        source.rotate();
        direct.startReplica();
        assertThat(direct.awaitFailure().ioErrno()).isEqualTo(1236);

        takesAnotherName(source, relay.awaitListening(), "second");
    }

    /** A relay that already holds files meets the name in another check. */
    @Tag("soak")
    @Test
    void aLaterNameThatGetsNoNumberIsChanged() {
        Mysql source = lab.source();
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").start();
        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);

        source.restart("--log-bin=a.b.c");

        takesAnotherName(source, relay, "second");
    }

    /** MySQL lists its files one to a line, so it can neither send such a file nor start again. */
    @Test
    void aNameWithALineFeedIsChanged() {
        Mysql source = lab.source(MysqlVersion.V5_7, "--log-bin=a\nb");
        Replica direct = lab.replica(MysqlVersion.V5_7);
        Relay relay = lab.relay(source).set("source.max_backoff", "20ms").launch();
        direct.followByPosition(source.port(), Position.startOf(""));
        assertThat(direct.awaitFailure().ioErrno()).isEqualTo(1236);
        relay.awaitListening().awaitSyncer("backoff", "line feed", "another log_bin");

        source.restart("--log-bin=second");

        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);
    }

    private static void takesAnotherName(Mysql source, Relay relay, String logBin) {
        relay.awaitSyncer("halted", "another log_bin, with no dot");
        source.restart("--log-bin=" + logBin);
        relay.exec("START REPLICA");
        RowWriter.write(source, 1);
        relay.awaitCaughtUp(source);
    }

    private void carriesOn(MysqlVersion version, String logBin) throws IOException, SQLException {
        String role = version.atLeast(MysqlVersion.V8_0) ? "source" : "master";
        Mysql source = lab.source(
                version,
                "--log-bin-index=odd.index",
                "--plugin-load-add=semisync_" + role + ".so",
                "--rpl-semi-sync-" + role + "-enabled=ON",
                "--rpl-semi-sync-" + role + "-timeout=" + Lab.PATIENCE.toMillis());
        List<Replica> replicas =
                Stream.generate(() -> lab.replica(version)).limit(4).toList();
        restartWith(source, logBin);
        // In this locale Java cannot open a path that is not ASCII.
        Relay relay = lab.relay(source.port())
                .env("LC_ALL", "C")
                .set("source.semi_sync", true)
                .set("source.max_backoff", "20ms")
                .start();
        Relay child = lab.relay(relay).set("source.max_backoff", "20ms").start();
        replicas.get(0).followByGtid(source.port());
        replicas.get(1).followByPosition(source.port(), Position.startOf(""));
        replicas.get(2).followByGtid(child.port());
        replicas.get(3).followByPosition(relay.port(), Position.startOf(""));
        Runnable allCarryOn = () -> {
            RowWriter.write(source, 1);
            source.rotate();
            RowWriter.write(source, 1);
            replicas.forEach(replica -> replica.awaitEqual(source));
        };
        allCarryOn.run();

        relay.stop();
        Path first = firstFiles(relay).get(0);
        byte[] whole = Files.readAllBytes(first);
        Tamper.truncate(first, 200);
        relay.start().awaitLog("Fetched ");
        assertThat(first).hasBinaryContent(whole);
        replicas.parallelStream().forEach(Replica::restart);
        allCarryOn.run();

        List<String> names = names(source);
        assertThat(names).hasSize(3).first().isEqualTo(logBin.replace(".binlog", "") + ".000001");
        assertThat(names(relay)).isEqualTo(names);
        assertThat(names(child)).isEqualTo(names);
        assertThat(source.globalStatus("Rpl_semi_sync_" + role + "_no_tx")).isZero();

        List<String> client = MysqlVersion.V8_4.command(
                "mysql",
                "-h127.0.0.1",
                "-P" + relay.port(),
                "-u" + Login.ADMIN.user(),
                "-p" + Login.ADMIN.password(),
                "--binary-mode");
        Program.run(withBytes(client, "--execute=PURGE BINARY LOGS TO '" + names.get(1) + "'"))
                .orFail();
        assertThat(firstFiles(relay)).isEmpty();
        assertThat(names(relay.restart())).isEqualTo(names.subList(1, 3));
        assertThat(relay.cli("verify", relay.dataDir().toString()).orFail()).contains("2 files");
        assertThat(child.log()).doesNotContain("ERROR");
    }

    /** The fixture cannot pass bytes that are not UTF-8, so the server's command is run again without it. */
    private void restartWith(Mysql source, String logBin) throws IOException {
        source.awaitReady();
        ProcessHandle.Info running =
                ProcessHandle.of(source.pid()).orElseThrow().info();
        List<String> command = new ArrayList<>(List.of(running.command().orElseThrow()));
        command.addAll(List.of(running.arguments().orElseThrow()));
        source.stop();
        Files.delete(source.dataDir().resolve("odd.index"));
        lab.spawn("renamed", withBytes(command, "--log-bin=" + logBin));
        lab.await("the source to start again", () -> source.hasGtids());
    }

    /** Adds an argument by way of the shell, since Java would encode it. */
    private static List<String> withBytes(List<String> command, String last) {
        StringBuilder octal = new StringBuilder();
        last.chars().forEach(each -> octal.append("\\%03o".formatted(each)));
        List<String> all = new ArrayList<>(List.of("sh", "-c", "exec \"$@\" \"$(printf '" + octal + "')\"", "sh"));
        all.addAll(command);
        return all;
    }

    private static List<Path> firstFiles(Relay relay) {
        return Folders.walk(relay.dataDir()).stream()
                .filter(path -> path.toString().endsWith("000001"))
                .toList();
    }

    private static List<String> names(Server server) throws SQLException {
        List<String> names = new ArrayList<>();
        try (Statement statement = server.sql().jdbc().createStatement();
                ResultSet rows = statement.executeQuery("SHOW BINARY LOGS")) {
            while (rows.next()) {
                names.add(new String(rows.getBytes(1), ISO_8859_1));
            }
        }
        return names;
    }
}
