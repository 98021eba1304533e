package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.ManualPage;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Login;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.Collectors;
import org.assertj.core.api.SoftAssertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Runs the commands of docs/tasks/recover.md in a shell, after the accident that the page describes. */
class RunbookIT {
    private static final String PAGES_UUID = "3e11fa47-71ca-11e1-9e33-c80aa9429562";

    @AutoClose
    private final Lab lab = new Lab();

    private final Mysql primary = lab.source();
    private final Replica spare = lab.replica();
    private final Relay relay = lab.relay(primary).start();
    private final Path work = lab.folder("work");

    /** One run shows every output that the page has wrong. */
    private final SoftAssertions outputs = new SoftAssertions();

    /** The page's variables, as set by the steps so far. */
    private String variables = "";

    @Test
    void eachWayBringsTheOrdersBack() {
        primary.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.orders (id INT PRIMARY KEY, item VARCHAR(40), price DECIMAL(8,2))",
                "CREATE TABLE shop.visits (page VARCHAR(200))",
                "INSERT INTO shop.orders WITH RECURSIVE n (i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 1000)"
                        + " SELECT i, 'teapot', 19.90 FROM n");
        Restore.dump(primary, work.resolve("backup.sql"));
        primary.exec("INSERT INTO shop.orders VALUES (1001, 'kettle', 34.50)");
        primary.rotate();
        primary.exec("INSERT INTO shop.visits SELECT CONCAT('/orders/', id) FROM shop.orders LIMIT 300");
        Map<String, String> beforeAccident = primary.tables();
        primary.exec("DELETE FROM shop.orders", "INSERT INTO shop.orders VALUES (1002, 'cup', 4.00)");
        relay.awaitCaughtUp(primary);

        run("Find it");
        run("Restore and export");
        Map<String, String> withoutAccident = spare.tables();
        assertThat(spare.gtidExecuted()).isEqualTo(primary.gtidExecuted());

        run("Restore and attach");
        lab.await("the spare server to go on", () -> spare.gtidExecuted().equals(primary.gtidExecuted()));
        assertThat(spare.tables()).isEqualTo(withoutAccident).isNotEqualTo(beforeAccident);

        run("Undo it");
        outputs.assertAll();
        assertThat(primary.tables()).isEqualTo(withoutAccident);
    }

    private void run(String heading) {
        ManualPage section = ManualPage.read("tasks/recover.md").section(heading);
        List<String> printed = new ArrayList<>();
        for (String block : section.blocks("sh")) {
            String commands = filledIn(block);
            assertThat(commands)
                    .as("a host that this test did not start")
                    .doesNotContainPattern("SOURCE_HOST = (?!'127.0.0.1')");
            String typed = "exec <<< '" + Login.REPLICA.password() + "'\n";
            Program.Result result =
                    Program.run(new ProcessBuilder("bash", "-ec", typed + programs() + variables + commands)
                            .directory(work.toFile()));
            printed.add(result.orFail());
            assertThat(result.err().lines()).as(commands).allMatch(line -> line.contains("Using a password"));
            if (commands.matches("[A-Z]+=.*\\n")) {
                variables += commands;
            }
        }
        outputs.assertThat(printed.stream().map(RunbookIT::steady))
                .as("%s printed:%n%s", heading, String.join("", printed))
                .containsExactlyElementsOf(section.outputs("sh").stream()
                        .map(shown -> steady(filledIn(shown)))
                        .toList());
    }

    private String filledIn(String block) {
        return block.replace(PAGES_UUID, primary.uuid())
                .replace("'relay1', SOURCE_PORT = 3307", "'127.0.0.1', SOURCE_PORT = " + relay.port());
    }

    /** Without what differs from run to run or between builds of MySQL: times, offsets, sizes, and so the padding. The page also cuts notes short. */
    private static String steady(String output) {
        return output.replaceAll("\\d{4}-\\d\\d-\\d\\d[ T][\\d:.]+Z", "TIME")
                .replaceAll("(\\.\\d{6}):\\d+", "$1:OFFSET")
                .replaceAll("[\\d.]+ (B|KiB)\\b", "SIZE")
                .replaceAll("[\\d.]+%", "SHARE")
                .replaceAll("(?m)^note: .*", "note")
                .replaceAll(" +", " ");
    }

    /** Shell functions in the place of the programs. {@code mysql} knows only the page's two servers. */
    private String programs() {
        return """
                binlog-relay() { %s "$@"; }
                mysqlbinlog() { %s "$@"; }
                mysql() {
                    case "$1 $2" in "-h db1") port=%d;; "-h spare") port=%d;; *) return 1;; esac
                    %s --host=127.0.0.1 --port=$port --user=%s --password=%s "${@:3}"
                }
                """.formatted(
                quoted(List.of(
                        Path.of(System.getProperty("java.home"), "bin", "java").toString(),
                        "-XX:TieredStopAtLevel=1",
                        "-Dbinlogrelay.config=" + relay.writeConfig(),
                        "-jar",
                        Relay.jar().toString())),
                quoted(primary.version().command("mysqlbinlog")),
                primary.port(),
                spare.port(),
                quoted(primary.version().command("mysql")),
                Login.ADMIN.user(),
                Login.ADMIN.password());
    }

    private static String quoted(List<String> words) {
        return words.stream().map(word -> "'" + word + "'").collect(Collectors.joining(" "));
    }
}
