package io.binlogrelay.it.cdc;

import io.binlogrelay.it.fixture.ManualPage;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Login;
import java.util.Map;

/** The account that CDC tools use: the same on the source and, with pass-through, on the relay. */
final class Accounts {
    static final Login CDC = new Login("cdc", "cdc-secret");

    /** Those that the manual has a user paste. */
    static final String READER_GRANTS =
            ManualPage.read("tasks/connect-cdc.md").block("sql").replaceFirst("(?s).*GRANT (.*) ON .*", "$1");

    private Accounts() {}

    /** Outside the binlog, as on a server that had the account all along. */
    static void create(Mysql server, String grants) {
        server.exec(
                "SET sql_log_bin = 0",
                "CREATE USER cdc IDENTIFIED BY '" + CDC.password() + "'",
                "GRANT " + grants + " ON *.* TO cdc",
                "SET sql_log_bin = 1");
    }

    static Relay withPassThrough(Relay relay) {
        return relay.account(CDC, Map.of("pass_through", true));
    }

    static void awaitSessions(Mysql server, int count) {
        server.lab().await(count + " pass-through sessions on " + server.name(), () -> sessions(server) == count);
    }

    /** The account's sessions on a MySQL server. */
    static long sessions(Mysql server) {
        return server.sql().number("SELECT COUNT(*) FROM information_schema.processlist WHERE user = 'cdc'");
    }
}
