package io.binlogrelay.it.operations;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonArray;
import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** check, verify, locate and status, against a real source and the folder of a running relay. */
class CommandsIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static Mysql source;
    static Relay relay;
    static String middleFile;

    @BeforeAll
    static void relayThreeFiles() {
        source = LAB.source();
        relay = LAB.relay(source).start();
        RowWriter.write(source, 3);
        middleFile = source.rotate();
        RowWriter.write(source, 5);
        source.rotate();
        RowWriter.write(source, 3);
        relay.awaitCaughtUp(source);
    }

    @Test
    void theFixesThatCheckPrintsMakeItPass() {
        source.exec("CREATE USER 'o''brien'@'%' IDENTIFIED BY 'pässword'");
        Relay checked = LAB.relay(source)
                .set("source.user", "o'brien")
                .set("source.password", "pässword")
                .set("source.semi_sync", true);

        Program.Result before = check(checked);
        assertThat(before.exitCode()).isEqualTo(1);
        assertThat(before.out())
                .contains("lacks REPLICATION SLAVE", "2 faults")
                .containsPattern("warning +the account lacks REPLICATION CLIENT");
        assertThat(check(checked.set("source.start_at", "newest")).out())
                .containsPattern("fault +the account lacks REPLICATION CLIENT");

        Pattern.compile("(GRANT|INSTALL|SET) .*?(?=;)")
                .matcher(before.out())
                .results()
                .forEach(fix -> source.exec(fix.group()));
        Program.Result after = check(checked);
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF");
        assertThat(after.orFail()).contains("0 faults");
        assertThat(checked.dataDir()).doesNotExist();
    }

    @Test
    void checkExplainsARefusedLoginWithoutThePassword() {
        Relay wrongPassword = LAB.relay(source).set("source.password", "hunter2");
        Relay unknownOnSource = LAB.relay(source)
                .account(new Login("cdc", "hunter3"), Map.of("pass_through", true))
                .account(Login.REPLICA, Map.of("pass_through", true));

        Program.Result refused = check(wrongPassword);
        assertThat(refused.exitCode()).isEqualTo(1);
        assertThat(refused.out() + refused.err())
                .contains("1045", "CREATE USER 'repl'@'%'")
                .doesNotContain("hunter");
        assertThat(check(unknownOnSource).out())
                .contains("pass-through for cdc: ", "pass-through for replica logs in", "1 fault")
                .doesNotContain("hunter");
    }

    @Test
    void checkTakesARelayAsTheSource() {
        Relay below = LAB.relay(relay).set("source.semi_sync", true);
        assertThat(check(below).orFail())
                .contains("a relay of MySQL", "semi_sync has no effect", "0 faults")
                .doesNotContain("INSTALL PLUGIN");

        below.account(Login.REPLICA, Map.of("pass_through", true));
        assertThat(check(below).out()).contains("ends at that relay", "1 fault");
    }

    @Test
    void verifyPassesASoundFolderAndTheSourcesOwnFiles() {
        JsonObject report = json(relay.cli("verify", "--json", "data").orFail());
        assertThat(report.get("ok").getAsBoolean()).isTrue();
        assertThat(report.get("files").getAsInt())
                .isEqualTo(source.binlogNames().size());

        List<String> arguments = new ArrayList<>(
                List.of("verify", source.binlog("binlog.index").toString(), "data/0001/source.properties"));
        source.binlogNames().forEach(name -> arguments.add(source.binlog(name).toString()));
        Program.Result plain = relay.cli(arguments.toArray(String[]::new));
        assertThat(plain.orFail()).contains("no faults");
        assertThat(plain.err()).contains("Verifying: ");
    }

    @Test
    void verifyNamesTheFileAndOffsetOfAFlippedByteAndChangesNothing() throws IOException {
        Path copy = LAB.folder("copies").resolve("flipped");
        Folders.copy(relay.dataDir(), copy);
        Path file = copy.resolve("0001").resolve(middleFile);
        Event victim = BinlogFile.transactions(file).get(2).events().get(1);
        byte[] damaged = Files.readAllBytes(file);
        damaged[(int) victim.end().offset() - 6] ^= 1;
        Files.write(file, damaged);
        List<Path> namesBefore = Folders.walk(copy);

        Program.Result text = relay.cli("verify", copy.toString());
        JsonArray faults =
                json(relay.cli("verify", "--json", copy.toString()).out()).getAsJsonArray("faults");

        assertThat(text.exitCode()).isEqualTo(1);
        assertThat(text.out())
                .contains(middleFile + " at offset " + victim.start().offset());
        assertThat(faults).hasSize(1);
        assertThat(faults.get(0).getAsJsonObject().get("offset").getAsLong())
                .isEqualTo(victim.start().offset());
        assertThat(file).hasBinaryContent(damaged);
        assertThat(Folders.walk(copy)).containsExactlyInAnyOrderElementsOf(namesBefore);
    }

    @Test
    void verifyFindsAMissingTransactionByTheLinkAndInPlainFilesByTheGtids() throws IOException {
        Path copy = LAB.folder("copies").resolve("short");
        Folders.copy(relay.dataDir(), copy);
        Path file = copy.resolve("0001").resolve(middleFile);
        Transaction last = BinlogFile.transactions(file).get(4);
        Files.write(
                file, Arrays.copyOf(Files.readAllBytes(file), (int) last.start().offset()));
        Path next = file.resolveSibling(source.position().file());

        Program.Result folder = relay.cli("verify", copy.toString());
        Program.Result plain = relay.cli("verify", file.toString(), next.toString());

        assertThat(folder.exitCode()).isEqualTo(1);
        assertThat(folder.out())
                .contains(middleFile + " at offset " + last.start().offset(), "the link of");
        assertThat(plain.exitCode()).isEqualTo(1);
        assertThat(plain.out()).contains(next + " at offset ", "differ in " + last.gtid());
    }

    @Test
    void locateFindsATransactionByItsGtidAndByItsTime() {
        List<Transaction> transactions = BinlogFile.transactions(source.binlog(middleFile));
        Transaction wanted = transactions.get(3);

        JsonObject place = onlyPlace(wanted.gtid());
        assertThat(place.get("file").getAsString()).isEqualTo(middleFile);
        assertThat(place.get("position").getAsLong()).isEqualTo(wanted.start().offset());
        assertThat(place.get("end_position").getAsLong()).isEqualTo(wanted.end().offset());
        assertThat(relay.folder().resolve(place.get("path").getAsString())).isEqualTo(relay.binlog(middleFile));

        Instant committed = Instant.parse(place.get("committed").getAsString());
        assertThat(committed.getEpochSecond())
                .isBetween(wanted.events().get(0).timestamp(), Instant.now().getEpochSecond());
        assertThat(onlyPlace(committed.toString())).isEqualTo(place);
        assertThat(relay.cli("locate", "data", committed.plusNanos(1000).toString())
                        .orFail())
                .contains(
                        transactions.get(4).gtid(),
                        middleFile + ":" + transactions.get(4).start().offset());
    }

    @Test
    void locateSaysWhenTheStoreCannotAnswer() {
        Program.Result absent = relay.cli("locate", "data", source.uuid() + ":999999");

        assertThat(absent.exitCode()).isEqualTo(1);
        assertThat(absent.out()).contains("is not in the store");
        assertThat(relay.cli("locate", "data", "2999-01-01 00:00Z").exitCode()).isEqualTo(1);
        assertThat(relay.cli("locate", "data", "2001-01-01 00:00Z").orFail()).contains("oldest stored transaction");
    }

    @Test
    void statusShowsTheSourceTheStoreAndEachConsumer() {
        relay.awaitCaughtUp(source);
        Position end = relay.position();
        try (DumpClient client = DumpClient.connect(relay.port()).register(77, "reporting\u001b[2J", 3306)) {
            client.dump(Dump.from(end).blocking().withServerId(77)).next();

            assertThat(relay.cli("status", "--config", "relay.toml").orFail())
                    .contains(source.address() + ", streaming", "to " + end, source.gtidExecuted())
                    .containsPattern("replica@reporting.* 77 ")
                    .doesNotContain("\u001b");
            JsonObject document =
                    json(relay.cli("status", "--json", "--config", "relay.toml").orFail());
            assertThat(document.getAsJsonArray("consumers")).hasSize(1);
        }

        relay.exec("STOP REPLICA");
        Program.Result stopped = relay.cli("status", "--config", "relay.toml");
        relay.exec("START REPLICA");
        relay.awaitSyncer("streaming");
        assertThat(stopped.out()).contains("stopped for", "lag unknown");
        assertThat(stopped.exitCode()).isEqualTo(1);
    }

    @Test
    void reloadAndStatusFindTheRunningRelayWhateverHasBecomeOfItsFile() throws IOException {
        Path file = relay.folder().resolve("relay.toml");
        String original = Files.readString(file);
        String edited = original.replace("127.0.0.1:" + relay.httpPort(), "127.0.0.1:" + Ports.claim())
                .replace("server_id = " + relay.serverId(), "server_id = 5");
        try {
            Files.writeString(file, edited);
            assertThat(relay.cli("reload", "--config", "relay.toml").orFail())
                    .containsPattern("needs a restart +http.address");

            Files.writeString(file, edited.replace("[http]", "[http") + "password = hunter2\n");
            Program.Result refused = relay.cli("reload", "--config", "relay.toml");
            assertThat(refused.exitCode()).isEqualTo(2);
            assertThat(refused.err())
                    .contains("Reload refused", "not valid TOML")
                    .doesNotContain("hunter2");

            Program.Result status = relay.cli("status", "--config", "relay.toml");
            assertThat(status.orFail())
                    .contains(
                            ", streaming",
                            "needed for server_id, http.address",
                            "the refused settings are not in force");
            assertThat(status.err()).contains("not valid TOML");
            assertThat(relay.http("/metrics").body())
                    .containsPattern("config_reload_refused(\\{.*})? 1")
                    .containsPattern("config_keys_awaiting_restart(\\{.*})? 2");
        } finally {
            Files.writeString(file, original);
            relay.exec("RELOAD CONFIG");
        }
        assertThat(relay.cli("status", "--config", "relay.toml").orFail()).doesNotContain("refused", "Restart");
    }

    @Test
    void checkAndStatusGoByWhatACommandHasSet() {
        relay.exec("CHANGE REPLICATION SOURCE TO SOURCE_PASSWORD = 'hunter2'");
        try {
            Program.Result check = relay.cli("check", "--config", "relay.toml");
            assertThat(check.exitCode()).isEqualTo(1);
            assertThat(check.out())
                    .contains("outranks the file's source.password", "1045", "go back to the config's")
                    .doesNotContain("hunter2");
            assertThat(relay.cli("status", "--config", "relay.toml").out())
                    .contains("outranks the file's source.password")
                    .doesNotContain("hunter2");
            assertThat(relay.sql().rows("RELOAD CONFIG").toString()).contains("outranks the file's source.password");
        } finally {
            relay.exec("RESET REPLICA ALL");
            relay.awaitSyncer("streaming");
        }
    }

    private static JsonObject onlyPlace(String gtidOrTime) {
        JsonArray places =
                json(relay.cli("locate", "--json", "data", gtidOrTime).orFail()).getAsJsonArray("places");
        assertThat(places).hasSize(1);
        return places.get(0).getAsJsonObject();
    }

    private static Program.Result check(Relay unstarted) {
        return unstarted.cliWithConfig("check");
    }

    private static JsonObject json(String text) {
        return JsonParser.parseString(text).getAsJsonObject();
    }
}
