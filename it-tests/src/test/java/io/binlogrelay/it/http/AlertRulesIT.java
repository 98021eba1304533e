package io.binlogrelay.it.http;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.util.Set;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.junit.jupiter.api.Test;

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

    private static Set<String> alertsIn(String file) throws IOException {
        return Pattern.compile("BinlogRelay\\w+")
                .matcher(Files.readString(Folders.project().resolve(file)))
                .results()
                .map(MatchResult::group)
                .collect(Collectors.toSet());
    }
}
