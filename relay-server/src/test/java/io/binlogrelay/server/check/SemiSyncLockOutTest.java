package io.binlogrelay.server.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.upstream.source.SemiSyncDemand;
import java.util.Map;
import java.util.Optional;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SemiSyncLockOutTest {
    @ParameterizedTest
    @CsvSource(textBlock = """
            # names,         enabled, timeout,              needed, waits alone, others, warns
            source, replica, ON,      3600000,              1,      ON,          0,      true
            master, slave,   ON,      3600000,              1,      ON,          0,      true
            source, replica, ON,      18446744073709551615, 1,      ON,          0,      true
            source, replica, ON,      3600000,              1,      ON,          1,      false
            master, slave,   ON,      3600000,              2,      ON,          1,      true
            source, replica, ON,      10000,                1,      ON,          0,      false
            master, slave,   ON,      3600000,              1,      OFF,         0,      false
            source, replica, OFF,     3600000,              1,      ON,          0,      false
            """)
    void warnsIfTheSourceWouldWaitLongForThisRelay(
            String source,
            String replica,
            String enabled,
            String timeoutMs,
            String needed,
            String waitsAlone,
            int others,
            boolean warns) {
        String prefix = "rpl_semi_sync_" + source + "_";
        Map<String, String> variables = Map.of(
                prefix + "enabled", enabled,
                prefix + "timeout", timeoutMs,
                prefix + "wait_for_" + replica + "_count", needed,
                prefix + "wait_no_" + replica, waitsAlone);

        Optional<CheckResult> result = SemiSyncLockOut.judge(new SemiSyncDemand(variables, others));

        assertThat(result.isPresent()).isEqualTo(warns);
        result.ifPresent(
                warning -> assertThat(warning.fix()).contains("second acknowledger", prefix + "timeout = 10000"));
    }
}
