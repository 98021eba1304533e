package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.MysqlVersion;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.EnumSource;

/** A healthy source whose state or settings change the answers to the relay's queries. */
class SourceAnswersIT {
    private static final String ONE = "11111111-1111-1111-1111-111111111111";
    private static final String TWO = "22222222-2222-2222-2222-222222222222";

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void theRelayConnectsWheneverADirectReplicaDoes() {
        connectsWheneverADirectReplicaDoes(MysqlVersion.V8_4);
    }

    @Tag("soak")
    @ParameterizedTest
    @EnumSource(names = "V8_4", mode = EnumSource.Mode.EXCLUDE)
    void onEveryVersion(MysqlVersion version) {
        connectsWheneverADirectReplicaDoes(version);
    }

    private void connectsWheneverADirectReplicaDoes(MysqlVersion version) {
        Mysql source = lab.source(version);
        Replica direct = lab.replica(version);
        Relay relay = lab.relay(source).start();
        direct.followByGtid(source.port());

        List<String> owned = new ArrayList<>(List.of(ONE + ":1", ONE + ":7", TWO + ":3"));
        if (version.compareTo(MysqlVersion.V8_4) >= 0) {
            owned.addAll(List.of(ONE + ":tag:4", TWO + ":abcdef12:9"));
        }
        for (String gtid : owned) {
            lab.own(source.connect()).exec("SET gtid_next = '" + gtid + "'");
        }
        assertBothReconnect(source, direct, relay);

        // The fixture's standing session was opened before, and so keeps its settings.
        source.exec(
                "SET GLOBAL sql_select_limit = 100, GLOBAL max_join_size = 10, GLOBAL max_execution_time = 1",
                "SET GLOBAL autocommit = 0",
                "SET GLOBAL sql_mode = 'ANSI,TRADITIONAL,NO_BACKSLASH_ESCAPES,PAD_CHAR_TO_FULL_LENGTH'",
                "SET GLOBAL init_connect = 'SET timestamp = 1000, character_set_results = latin1'");
        if (version != MysqlVersion.V5_7) { // conda-forge's 5.7 does not find its translations.
            source.exec("SET GLOBAL lc_messages = 'de_DE'");
        }
        assertBothReconnect(source, direct, relay);

        source.exec("SET GLOBAL offline_mode = ON");
        relay.awaitLog("3032");
        source.exec("SET GLOBAL offline_mode = OFF");
        relay.awaitSyncer("streaming");

        // These go further than a direct replica can bear.
        source.exec(
                "SET GLOBAL sql_select_limit = 0, GLOBAL wait_timeout = 1",
                "SET GLOBAL init_connect = 'SET character_set_results = utf16, character_set_connection = utf16'");
        assertReconnects(source, relay);
        Program.Result check = relay.cliWithConfig("check");
        assertThat(check.orFail()).contains("log_bin is ON", "gtid_mode is ON");
    }

    private void assertBothReconnect(Mysql source, Replica direct, Relay relay) {
        direct.stopReplica();
        direct.startReplica();
        assertReconnects(source, relay);
        lab.await("the direct replica", () -> direct.gtidExecuted().equals(source.gtidExecuted()));
    }

    private void assertReconnects(Mysql source, Relay relay) {
        relay.exec("STOP REPLICA");
        source.exec("CREATE DATABASE before_" + source.rotate().replace('.', '_'));
        relay.exec("START REPLICA");
        relay.awaitCaughtUp(source);
        assertThat(relay.gtidExecuted()).isEqualTo(source.gtidExecuted());
    }
}
