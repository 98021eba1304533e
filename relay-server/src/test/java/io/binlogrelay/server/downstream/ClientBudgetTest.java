package io.binlogrelay.server.downstream;

import static io.binlogrelay.server.downstream.ScriptedSql.echo;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.testing.LongHistory;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.status.Counter;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.io.TempDir;

/** The memory whose size a logged-in client chooses, on a real port. */
@Timeout(60)
class ClientBudgetTest {
    private static final String LONG_QUERY = "x".repeat(80_000);

    @AutoClose
    private final ListenerRig rig;

    ClientBudgetTest(@TempDir Path dataDir) {
        rig = new ListenerRig(dataDir);
    }

    @Test
    void aGtidSetThatDoesNotFitGets1040UntilAnotherIsGone() throws IOException {
        rig.gtidSetBytes = 150_000;
        RawClient first = dump(LongHistory.of(1, 1000));
        await().until(() -> rig.dumpRequests.size() == 1);

        assertThat(dump(LongHistory.of(2, 1000)).readError().code()).isEqualTo(1040);
        assertThat(rig.counters.get(Counter.REJECTED_CONNECTIONS)).isEqualTo(1);
        assertThat(rig.operatorLog.recent()).singleElement().asString().contains("GTID sets", "-Xmx");

        first.close();
        await().until(() -> rig.sessions.list().size() == 1);
        dump(LongHistory.of(2, 1000));
        await().until(() -> rig.dumpRequests.size() == 2);
    }

    @Test
    void aDumpRequestMayBeLongerThanOtherCommands() throws IOException {
        GtidSet longest = LongHistory.of(1, LongHistory.MAX_UUIDS);

        dump(longest);

        await().until(() -> rig.dumpRequests.size() == 1);
        assertThat(longest.equals(rig.dumpRequests.get(0).gtids())).isTrue();
    }

    @Test
    void anUnfinishedCommandGets1040WhileOthersHoldTheBudget() throws IOException {
        RawClient holder = holdTheBudget();
        RawClient unfinished = rig.loggedIn();

        unfinished.send(Arrays.copyOf(RawClient.query(LONG_QUERY), 20_000));

        assertThat(unfinished.readError().code()).isEqualTo(1040);
        unfinished.assertClosed();
        assertAnswers("an ordinary query");
        holder.close();
        await().until(() -> rig.sessions.list().size() == 1);
        assertAnswers(LONG_QUERY);
    }

    @Test
    void aClientThatLeavesALongReplyUnreadIsClosed() throws IOException {
        holdTheBudget();
        rig.sql.slowOutcome.complete(Outcome.Local.of(echo("x".repeat(15_000_000))));

        rig.loggedIn().send(RawClient.query("slow"));

        await().until(() -> rig.counters.get(Counter.REJECTED_CONNECTIONS) == 1);
        await().until(() -> rig.sessions.list().size() == 1);
    }

    /** Returns a client whose variables fill the budget. The next client's are small again. */
    private RawClient holdTheBudget() throws IOException {
        rig.commandBytes = 100_000;
        rig.sql.heapBytes = 100_000;
        RawClient holder = rig.loggedIn();
        holder.send(RawClient.query("SET"));
        holder.readReplies();
        // A task on each loop, so that the turn that sent the reply has ended.
        rig.group.forEach(loop -> loop.submit(() -> {}).syncUninterruptibly());
        rig.sql.heapBytes = 0;
        return holder;
    }

    private void assertAnswers(String query) throws IOException {
        RawClient client = rig.loggedIn();
        client.send(RawClient.query(query));
        Reply expected = echo(query);
        assertThat(client.readReplies()).containsExactly(expected);
    }

    private RawClient dump(GtidSet has) throws IOException {
        RawClient client = rig.loggedIn();
        client.send(RawClient.framed(0, new DumpRequest(0, 7, "", 4, has)::encode));
        return client;
    }
}
