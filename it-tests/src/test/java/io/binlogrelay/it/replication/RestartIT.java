package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.util.List;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** Each party goes down and comes back while rows are written. Nobody touches the replicas' settings. */
class RestartIT {
    @AutoClose
    static final Lab LAB = new Lab();

    static final Mysql SOURCE = LAB.source();
    static final Replica BY_GTID = LAB.replica();
    static final Replica BY_POSITION = LAB.replica();
    static final Relay RELAY = LAB.relay(SOURCE);

    RowWriter writer;

    @BeforeAll
    static void replicate() {
        RELAY.start();
        BY_GTID.followByGtid(RELAY.port());
        BY_POSITION.followByPosition(RELAY.port(), Position.FIRST);
    }

    @BeforeEach
    void startWriting() {
        writer = RowWriter.start(SOURCE);
        writer.awaitCommits(20);
    }

    @AfterEach
    void replicasAndFilesEqualTheSource() {
        writer.awaitCommits(20);
        writer.close();
        BY_GTID.awaitEqual(SOURCE);
        BY_POSITION.awaitEqual(SOURCE);
        SOURCE.rotate();
        Mirror.assertClosedFilesEqual(SOURCE, RELAY);
    }

    @Test
    void relayStopsOnSigtermAndResumes() {
        String uuid = RELAY.uuid();
        assertThat(RELAY.stop()).isZero();
        writer.awaitCommits(10);
        SOURCE.rotate();
        assertThat(RELAY.start().uuid()).isEqualTo(uuid).isNotEqualTo(SOURCE.uuid());
    }

    @Test
    void relayResumesAfterAKill() {
        RELAY.kill();
        writer.awaitCommits(10);
        RELAY.start();
    }

    @Test
    void sourceRestartsCleanly() {
        String file = SOURCE.position().file();
        SOURCE.restart();
        assertThat(lastEventOf(file)).isEqualTo(EventType.STOP);
    }

    @Test
    void sourceCrashes() {
        String file = SOURCE.position().file();
        SOURCE.kill();
        SOURCE.start();
        assertThat(lastEventOf(file)).isEqualTo(EventType.XID);
    }

    @Test
    void relayStartsAndServesWhileTheSourceIsDown() {
        List<Transaction> written =
                DumpClient.fetch(SOURCE.port(), Dump.excluding("")).transactions();
        String gtids = SOURCE.gtidExecuted();
        LAB.await(
                "the relay to have " + gtids,
                () -> SOURCE.sql().number("SELECT GTID_SUBSET('" + gtids + "', '" + RELAY.gtidExecuted() + "')") == 1);
        SOURCE.stop();
        try {
            RELAY.restart();
            assertThat(DumpClient.fetch(RELAY.port(), Dump.excluding("")).transactions())
                    .startsWith(written.toArray(Transaction[]::new));
        } finally {
            SOURCE.start();
        }
    }

    @Test
    void replicasRestart() {
        BY_GTID.restart();
        BY_POSITION.restart();
    }

    private static EventType lastEventOf(String file) {
        List<Event> events = BinlogFile.events(SOURCE.binlog(file));
        return events.get(events.size() - 1).type();
    }
}
