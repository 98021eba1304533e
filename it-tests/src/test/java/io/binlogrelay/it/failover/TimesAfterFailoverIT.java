package io.binlogrelay.it.failover;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A standby begins its file before the old primary's last commits, and applies those commits after them. */
@Tag("soak")
class TimesAfterFailoverIT {
    @AutoClose
    private final Lab lab = new Lab();

    @ParameterizedTest
    @EnumSource(names = {"V5_7", "V8_4"})
    void theStandbysTimesMisleadNeitherLocateNorPurge(MysqlVersion version) {
        Mysql primary = lab.source(version);
        Replica standby = lab.replica(version == MysqlVersion.V5_7 ? MysqlVersion.V8_0 : version);
        Relay relay = Cluster.eager(lab.relay(primary)).start();
        standby.awaitReady();

        Instant filesBegun = nextSecond();
        primary.exec("CREATE DATABASE old_one");
        if (version == MysqlVersion.V8_4) {
            primary.exec("SET gtid_next = 'AUTOMATIC:tagged'", "CREATE DATABASE old_two", "SET gtid_next = AUTOMATIC");
        }
        relay.awaitCaughtUp(primary);
        Instant primaryLost = nextSecond();
        standby.followByGtid(primary.port());
        Cluster.promote(standby, primary);
        standby.exec("CREATE DATABASE new_one");
        relay.repoint(standby.port());
        relay.awaitCaughtUp(standby);

        assertThat(locate(relay, primaryLost).get("gtid").getAsString()).isEqualTo(standby.uuid() + ":1");
        assertThat(locate(relay, filesBegun).get("gtid").getAsString()).isEqualTo(primary.uuid() + ":1");

        assertThat(oldestAfterPurge(relay, filesBegun)).isEqualTo("binlog.000001");
        assertThat(oldestAfterPurge(relay.restart(), filesBegun)).isEqualTo("binlog.000001");
        assertThat(oldestAfterPurge(relay, primaryLost)).startsWith("zz-0002");

        // Only the standby's copy is left, and it answers with the time of the original.
        JsonObject copy = locate(relay, filesBegun);
        assertThat(copy.get("gtid").getAsString()).isEqualTo(primary.uuid() + ":1");
        assertThat(Instant.parse(copy.get("committed").getAsString())).isBefore(primaryLost);
    }

    /** Files carry whole seconds, so only a new second tells what came before from what comes after. */
    private Instant nextSecond() {
        Instant next = Instant.now().truncatedTo(ChronoUnit.SECONDS).plusSeconds(1);
        lab.await("the next second", () -> Instant.now().isAfter(next));
        return next;
    }

    private static JsonObject locate(Relay relay, Instant time) {
        String json = relay.cli("locate", "--json", relay.dataDir().toString(), time.toString())
                .orFail();
        return JsonParser.parseString(json)
                .getAsJsonObject()
                .getAsJsonArray("places")
                .get(0)
                .getAsJsonObject();
    }

    private static String oldestAfterPurge(Relay relay, Instant before) {
        relay.exec("PURGE BINARY LOGS BEFORE FROM_UNIXTIME(" + before.getEpochSecond() + ")");
        return relay.sql().column("SHOW BINARY LOGS").get(0);
    }
}
