package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.counter;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A client that is ahead of the relay, in a file that the source began after a restart with another log_bin. */
class RenamedBinlogIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void aReplicaWaitsForTheFileAndANameThatTheSourceLacksIsRefused() {
        Mysql source = lab.source();
        Replica replica = lab.replica();
        Relay relay = lab.relay(source).start();
        RowWriter.write(source, 2);
        relay.awaitCaughtUp(source);
        relay.exec("STOP REPLICA");
        source.restart("--log-bin=renamed", "--log-bin-index=binlog.index");
        RowWriter.write(source, 2);
        replica.followByGtid(source.port()).awaitEqual(source);
        assertThat(source.position().file()).startsWith("renamed.");

        replica.followByPosition(relay.port(), source.position());
        try (DumpClient mistyped = DumpClient.connect(relay.port())) {
            mistyped.dump(Dump.from(Position.startOf("mistyped.000001")).blocking());
            lab.await(
                    "both to wait",
                    () -> counter(relay, "parked_dumps") == 2
                            || replica.status().failed());
            RowWriter.write(source, 2);
            relay.exec("START REPLICA");

            replica.awaitEqual(source);
            assertThat(mistyped.drain().errorMessage()).contains("1236", "the source's newest file is renamed.");
        }
    }
}
