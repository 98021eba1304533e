package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Login;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** A snapshot must come from the server whose stream follows it, so pass-through goes only where the syncer went. */
class PassThroughSourceIT {
    @AutoClose
    final Lab lab = new Lab();

    @Test
    void aCandidateIsDialledOnlyOnceTheSyncerHasAcceptedIt() {
        Mysql primary = lab.source();
        Replica standby = lab.replica("--read-only=ON");
        FaultProxy link = lab.proxy(primary);
        primary.exec("CREATE DATABASE shop");
        standby.exec("SET sql_log_bin = 0", "CREATE DATABASE only_on_standby");
        Relay relay = lab.relay(link.port(), standby.port())
                .set("source.max_backoff", "200ms")
                .account(Login.ADMIN, Map.of("admin", true, "pass_through", true))
                .start();
        relay.awaitCaughtUp(primary);
        assertThat(databases(relay)).contains("shop");

        // The standby is promoted without the primary's transaction.
        link.refuse();
        link.cut();
        standby.exec("SET GLOBAL read_only = OFF");
        relay.awaitLog("lacks");
        assertThatThrownBy(() -> databases(relay)).hasMessageContaining("1429");

        relay.restart();
        assertThatThrownBy(() -> databases(relay)).hasMessageContaining("the syncer follows no server now");

        standby.followByGtid(primary.port());
        lab.await("the standby to catch up", () -> standby.gtidExecuted().equals(primary.gtidExecuted()));
        relay.exec("START REPLICA");
        relay.awaitSyncer("streaming");
        assertThat(databases(relay)).contains("shop", "only_on_standby");
    }

    private static List<String> databases(Relay relay) {
        try (Sql client = relay.connect()) {
            return client.column("SHOW DATABASES");
        }
    }
}
