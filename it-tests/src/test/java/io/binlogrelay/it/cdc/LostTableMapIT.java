package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.At;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import java.util.stream.LongStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * A link drops inside a large DELETE. The client reconnects at its last event, saves the position that the fake Rotate
 * confirms, and is restarted. It now meets row events whose Table_map it has never seen.
 */
class LostTableMapIT {
    private static final int ROWS = 20_000;

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void aClientRestartedInsideAStatementGetsItsTableMapFirst() throws Exception {
        Mysql source = lab.source("--cte-max-recursion-depth=" + ROWS);
        source.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.items (id INT PRIMARY KEY, filler CHAR(100))",
                "INSERT INTO shop.items WITH RECURSIVE s (n) AS (SELECT 1 UNION ALL SELECT n + 1 FROM s WHERE n < "
                        + ROWS + ") SELECT n, REPEAT('x', 100) FROM s");
        Position start = source.position();
        source.exec("DELETE FROM shop.items ORDER BY id");
        Relay relay = lab.relay(source).start();
        relay.awaitCaughtUp(source);
        FaultProxy link = lab.proxy(relay);

        link.cut(At.afterPacket(100));
        JavaReader first =
                new JavaReader(link.port(), Login.REPLICA).from(start).readToEnd();
        link.cut(At.after(Event::isFakeRotate));
        Position saved = first.readToEnd().position();
        assertThat(first.deleted.size()).isBetween(1, ROWS - 1);

        JavaReader ofSource =
                new JavaReader(source.port(), Login.REPLICA).from(saved).readToEnd();
        assertThat(ofSource.deleted)
                .as("rows that the source lets the client decode")
                .isEmpty();
        assertThat(ofSource.skipped).isNotEmpty();

        JavaReader restarted =
                new JavaReader(relay.port(), Login.REPLICA).from(saved).readToEnd();
        assertThat(restarted.skipped).isEmpty();
        assertThat(Stream.concat(first.deleted.stream(), restarted.deleted.stream())
                        .toList())
                .isEqualTo(LongStream.rangeClosed(1, ROWS).boxed().toList());
    }
}
