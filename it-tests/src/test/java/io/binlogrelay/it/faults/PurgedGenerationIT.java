package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.commit;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.proxy.Trigger;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The last that the relay hears of its source is a Rotate, and after the failover that source's files are purged. */
class PurgedGenerationIT {
    @AutoClose
    private final Lab lab = new Lab();

    @Test
    void aClientJustPastTheRotateGoesOnAtTheFirstNewTransaction() {
        Mysql source = lab.source();
        Replica standby = lab.replica();
        FaultProxy link = lab.proxy(source);
        Relay relay = lab.relay(link.port()).start();
        RowWriter.write(source, 2);
        standby.followByGtid(source.port()).awaitEqual(source);
        standby.stopReplica();
        relay.awaitCaughtUp(source);
        Position beforeRotate = relay.position();
        Trigger rotated = link.stall(At.after(event -> event.is(EventType.ROTATE) && event.logPos() > 0));
        Position pastRotate = Position.startOf(source.rotate());
        rotated.await();
        lab.await("the Rotate to be stored", () -> !relay.position().equals(beforeRotate));

        relay.repoint(standby.port());
        Transaction first = commit(standby, "CREATE DATABASE after_the_failover");
        lab.await("the relay to have it", () -> relay.gtidExecuted().equals(standby.gtidExecuted()));
        relay.exec("PURGE BINARY LOGS TO '" + relay.position().file() + "'");
        relay.restart();
        assertThat(relay.binlogNames()).singleElement().asString().startsWith("zz-0002");

        DumpResult result = DumpClient.fetch(relay.port(), Dump.from(pastRotate));

        assertThat(result.error()).isNull();
        assertThat(result.transactions()).extracting(Transaction::gtid).containsExactly(first.gtid());
    }
}
