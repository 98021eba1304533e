package io.binlogrelay.it.login;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import java.util.regex.Pattern;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** The check command's warnings of a source that works today, but leaves the relay no room when something happens. */
class SourceLimitsCheckIT {
    private static final String LOCK_OUT = "nobody can log in";

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void eachWarningEndsWithItsFix() {
        Mysql source = lab.source(Mysql.semiSync());
        Relay relay = lab.relay(source).set("source.semi_sync", true);
        source.exec(
                "ALTER USER repl WITH MAX_USER_CONNECTIONS 1 MAX_QUERIES_PER_HOUR 1000",
                "SET GLOBAL rpl_semi_sync_source_enabled = ON");

        String warned = check(relay);
        assertThat(warned).contains("MAX_USER_CONNECTIONS is 1", "limits per hour", LOCK_OUT, "0 faults");
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = OFF");
        Pattern.compile("(ALTER|SET) .*?(?=;)").matcher(warned).results().forEach(fix -> source.exec(fix.group()));
        source.exec("SET GLOBAL rpl_semi_sync_source_enabled = ON");
        assertThat(check(relay)).doesNotContain("MAX_USER_CONNECTIONS", "limits per hour", LOCK_OUT);

        // The relay does not count as its own second acknowledger, but it counts for another relay.
        source.exec("SET GLOBAL rpl_semi_sync_source_timeout = 3600000");
        relay.start();
        lab.await("the relay to acknowledge", () -> source.globalStatus("Rpl_semi_sync_source_clients") == 1);
        assertThat(check(relay)).contains(LOCK_OUT);
        assertThat(check(lab.relay(source).set("source.semi_sync", true))).doesNotContain(LOCK_OUT);
    }

    private static String check(Relay relay) {
        return relay.cliWithConfig("check").orFail();
    }
}
