package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.EnumSource;

/** A dump taken through the relay, under writes, seeds a replica that then follows the relay. */
class MysqldumpIT {
    private static final Pattern START = Pattern.compile("_LOG_FILE='(.+?)', \\w+_LOG_POS=(\\d+)");

    @AutoClose
    static final Lab LAB = new Lab();

    private static Mysql source;
    private static Replica replica;
    private static Relay relay;

    @BeforeAll
    static void start() {
        source = LAB.source();
        replica = LAB.replica();
        Accounts.create(source, Accounts.READER_GRANTS + ", PROCESS, SHOW VIEW, TRIGGER");
        RowWriter.write(source, 20);
        relay = Accounts.withPassThrough(LAB.relay(source)).start();
    }

    /** Before 8.4, mysqldump flushes the logs with a command of its own and not with SQL. */
    @ParameterizedTest
    @EnumSource(names = {"V8_0", "V8_4"})
    void flushesTheSourcesLogs(MysqlVersion client) {
        String before = source.position().file();
        String dump = client.client(
                        "mysqldump",
                        relay.port(),
                        Accounts.CDC,
                        "--single-transaction",
                        "--source-data=2",
                        "--flush-logs",
                        "writer")
                .orFail();

        assertThat(dump).contains("_LOG_FILE='" + source.position().file()).doesNotContain(before);
    }

    @ParameterizedTest
    @CsvSource({"false, false", "false, true", "true, false", "true, true"})
    void seedsAReplica(boolean byGtid, boolean relayLags) throws IOException {
        replica.reset();
        relay.awaitCaughtUp(source);
        if (relayLags) {
            relay.exec("STOP REPLICA");
        }
        try (RowWriter writer = RowWriter.start(source)) {
            writer.awaitCommits(10);
            // Loaded GTIDs would make a replica skip what a wrong position repeats, and hide the fault.
            String dump = source.version()
                    .client(
                            "mysqldump",
                            relay.port(),
                            Accounts.CDC,
                            "--single-transaction",
                            "--source-data=2",
                            "--set-gtid-purged=" + (byGtid ? "ON" : "OFF"),
                            "--databases",
                            "writer")
                    .orFail();
            Path file = Files.writeString(replica.folder().resolve("seed.sql"), dump);
            replica.version()
                    .client("mysql", replica.port(), Login.ADMIN, "-e", "source " + file)
                    .orFail();
            if (byGtid) {
                replica.followByGtid(relay.port());
            } else {
                Matcher start = START.matcher(dump);
                assertThat(start.find()).isTrue();
                replica.followByPosition(relay.port(), new Position(start.group(1), Long.parseLong(start.group(2))));
            }
            LAB.await(
                    "the replica's dump",
                    () -> relay.sql().rows("SHOW PROCESSLIST").stream()
                            .anyMatch(row -> row.get("Command").equals(byGtid ? "Binlog Dump GTID" : "Binlog Dump")));
            writer.awaitCommits(10);
            relay.exec("START REPLICA");
        }
        LAB.await(
                "equal tables",
                () -> replica.status().failed() || replica.tables().equals(source.tables()));
        assertThat(replica.status().failed()).as(replica.status().errors()).isFalse();
    }
}
