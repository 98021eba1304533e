package io.binlogrelay.server.http;

import static io.binlogrelay.server.search.RowDrafts.commit;
import static io.binlogrelay.server.search.RowDrafts.rows;
import static io.binlogrelay.server.search.RowDrafts.time;
import static io.binlogrelay.server.search.RowDrafts.transaction;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.search.BusiestTables;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.util.NetUtil;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class TablesReportTest {
    private final ModelMirror mirror = new ModelMirror(new FakeDisk());
    private final ModelLog log = new ModelLog(1, new Random(1));
    private Instant now = time(1000);
    private int steps;
    private BusiestTables busiest;

    @BeforeEach
    void write() throws IOException {
        commit(log, 99, transaction(rows("shop.earlier", Operation.INSERT, 9, 10)));
        commit(log, 100, transaction(rows("shop.orders", Operation.DELETE, 7, 10)));
        busiest = new BusiestTables(mirror.follow(log).store(), () -> now, (file, offset) -> steps++);
    }

    /** No socket is opened: the addresses are only values. */
    @ParameterizedTest
    @CsvSource({
        "127.0.0.1, false, counted",
        "::1, false, counted",
        "0.0.0.0, false, hidden",
        "192.0.2.1, false, hidden",
        "0.0.0.0, true, counted"
    })
    void namesTablesOnlyOnLoopbackOrBehindALogin(String address, boolean hasLogin, String state) {
        busiest.look();
        busiest.refresh();

        TablesReport report =
                TablesReport.of(NetUtil.createInetAddressFromIpAddressString(address), hasLogin, busiest::look);

        assertThat(report.state()).isEqualTo(state);
        assertThat(report.tables().stream().map(load -> load.name() + " " + load.rows()))
                .isEqualTo(state.equals("hidden") ? List.of() : List.of("shop.orders 7"));
    }

    @Test
    void countsOnlyAfterALookAndAtMostEveryFiveSeconds() {
        busiest.refresh();
        assertThat(busiest.look()).isNull();
        assertThat(steps).isZero();

        busiest.refresh();
        int once = steps;
        assertThat(busiest.look().tableCount()).isOne();
        now = now.plusSeconds(4);
        busiest.refresh();
        assertThat(steps).isEqualTo(once);

        now = now.plusSeconds(1);
        busiest.refresh();
        assertThat(busiest.look().tableCount()).isZero();
    }
}
