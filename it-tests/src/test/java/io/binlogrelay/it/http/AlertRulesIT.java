package io.binlogrelay.it.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class AlertRulesIT {
    private static final String RULES = "conf/alerts.yml";
    private static final String CASES = "it-tests/src/test/resources/alerts-test.yml";

    @Test
    void promtoolAcceptsTheRules() {
        assertThat(Program.run(Promtool.command("check", "rules", "--lint-fatal", RULES))
                        .orFail())
                .contains("SUCCESS");
    }

    @Test
    void everyRuleFiresWhenItShouldAndOnlyThen() throws IOException {
        assertThat(Program.run(Promtool.command("test", "rules", CASES)).orFail())
                .contains("SUCCESS");
        assertThat(alertsIn(CASES)).isNotEmpty().isEqualTo(alertsIn(RULES));
    }

    /** One relay is down, one reconnects, one has stalled, and one is well. */
    @Test
    void theFleetBoardCountsWhoIsDownOrNotStreaming(@TempDir Path folder) throws IOException {
        String fleet = Files.readString(Folders.project().resolve("conf/grafana/fleet.json"))
                .replace("$job", "j");
        Path cases = Files.writeString(folder.resolve("fleet.yml"), """
        tests:
          - interval: 1m
            input_series:
              - {series: 'up{job="j", instance="down"}', values: '0'}
              - {series: 'up{job="j", instance="retrying"}', values: '1'}
              - {series: 'up{job="j", instance="stalled"}', values: '1'}
              - {series: 'up{job="j", instance="well"}', values: '1'}
              - {series: 'binlog_relay_syncer_state{job="j", instance="retrying", state="streaming"}', values: '0'}
              - {series: 'binlog_relay_syncer_state{job="j", instance="stalled", state="streaming"}', values: '1'}
              - {series: 'binlog_relay_syncer_state{job="j", instance="well", state="streaming"}', values: '1'}
              - {series: 'binlog_relay_syncer_silence_seconds{job="j", instance="stalled"}', values: '61'}
              - {series: 'binlog_relay_syncer_silence_seconds{job="j", instance="well"}', values: '1'}
            promql_expr_test:
              - {expr: '%s', exp_samples: [{labels: '{}', value: 1}]}
              - {expr: '%s', exp_samples: [{labels: '{}', value: 2}]}
              - expr: '%s'
                exp_samples:
                  - {labels: '{instance="retrying"}', value: 0}
                  - {labels: '{instance="stalled"}', value: 0}
                  - {labels: '{instance="well"}', value: 1}
        """.formatted(
                        Dashboard.expression(fleet, "Relays down", "A"),
                        Dashboard.expression(fleet, "Not streaming", "A"),
                        Dashboard.expression(fleet, "Relays", "C")));

        assertThat(Program.run(Promtool.command("test", "rules", cases.toString()))
                        .orFail())
                .contains("SUCCESS");
    }

    private static Set<String> alertsIn(String file) throws IOException {
        return Pattern.compile("BinlogRelay\\w+")
                .matcher(Files.readString(Folders.project().resolve(file)))
                .results()
                .map(MatchResult::group)
                .collect(Collectors.toSet());
    }
}
