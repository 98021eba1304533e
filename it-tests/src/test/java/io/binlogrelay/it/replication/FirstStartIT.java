package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.workload.RowWriter;
import java.util.LinkedHashMap;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** Where an empty store begins. The source has purged its first file, and holds the second to the fourth. */
class FirstStartIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();

    /** For each file that is left, the GTIDs before it. */
    static final Map<String, String> BEFORE = new LinkedHashMap<>();

    @AutoClose
    final Relay relay = LAB.relay(SOURCE);

    @BeforeAll
    static void writeAndPurge() {
        for (int file = 0; file < 3; file++) {
            RowWriter.write(SOURCE, 2);
            BEFORE.put(SOURCE.rotate(), SOURCE.gtidExecuted());
        }
        RowWriter.write(SOURCE, 2);
        SOURCE.exec("PURGE BINARY LOGS TO 'binlog.000002'");
    }

    @ParameterizedTest
    @CsvSource({"oldest, binlog.000002", "newest, binlog.000004", "binlog.000003, binlog.000003"})
    void beginsAtTheFileAndCountsAllBeforeItAsPurged(String startAt, String first) {
        relay.set("source.start_at", startAt).start().awaitCaughtUp(SOURCE);

        assertThat(relay.binlogNames())
                .isEqualTo(BEFORE.keySet().stream()
                        .dropWhile(name -> !name.equals(first))
                        .toList());
        Mirror.closedFiles(relay).forEach(name -> Mirror.assertSameBytes(SOURCE.binlog(name), relay.binlog(name)));
        assertThat(relay.gtidExecuted()).isEqualTo(SOURCE.gtidExecuted());
        assertThat(relay.sql().value("SELECT @@GLOBAL.gtid_purged")).isEqualTo(BEFORE.get(first));
        Dump rest = Dump.excluding(BEFORE.get(first));
        assertThat(DumpClient.fetch(relay.port(), rest).transactions())
                .isNotEmpty()
                .isEqualTo(DumpClient.fetch(SOURCE.port(), rest).transactions());
        assertThat(DumpClient.fetch(relay.port(), Dump.excluding("")).errorMessage())
                .contains("1236", "the missing transactions are '" + BEFORE.get(first) + "'");
    }

    @Test
    void aPurgedFileIsReportedAndOnlyAnEmptyStoreHeedsTheSetting() {
        relay.set("source.start_at", "binlog.000001").launch().awaitLog("Check source.start_at");
        assertThatThrownBy(() -> DumpClient.connect(relay.port())).hasMessageStartingWith("ERROR 1040");

        relay.set("source.start_at", "binlog.000003").restart().awaitCaughtUp(SOURCE);
        relay.set("source.start_at", "oldest").restart();

        LAB.await(
                "the relay to stream",
                () -> relay.status().get("Replica_IO_Running").equals("Yes"));
        assertThat(relay.binlogNames()).containsExactly("binlog.000003", "binlog.000004");
    }
}
