package io.binlogrelay.server.check;

import io.binlogrelay.server.upstream.source.IdleConnections;
import java.util.ArrayList;
import java.util.List;

/** Judges the resource limits of the relay's account. A replica needs one connection and few queries; the relay more. */
final class AccountLimits {
    private AccountLimits() {}

    /**
     * @param account as a GRANT takes it
     * @param maxConnections 0 for no limit
     * @param definition the answer to SHOW CREATE USER. It may hold the password's hash, so none of it is shown
     */
    static List<CheckResult> judge(String account, long maxConnections, String definition) {
        List<CheckResult> results = new ArrayList<>();
        if (maxConnections > 0 && maxConnections < IdleConnections.MIN_ACCOUNT_LIMIT) {
            String effect = maxConnections == 1
                    ? "the relay must interrupt its stream to read the source's settings or to repair a file"
                    : "the relay keeps no idle connection, and must log in whenever it has a question or loses its stream";
            results.add(CheckResult.warning(
                    "MAX_USER_CONNECTIONS is " + maxConnections + ": " + effect, moreConnections(account)));
        }
        if (definition.contains("MAX_QUERIES_PER_HOUR") || definition.contains("MAX_CONNECTIONS_PER_HOUR")) {
            results.add(CheckResult.warning(
                    "the account has limits per hour, which the relay's regular questions can use up",
                    noHourlyLimits(account)));
        }
        return results;
    }

    static String moreConnections(String account) {
        return "ALTER USER " + account + " WITH MAX_USER_CONNECTIONS " + IdleConnections.MIN_ACCOUNT_LIMIT + ";";
    }

    static String noHourlyLimits(String account) {
        return "ALTER USER " + account + " WITH MAX_QUERIES_PER_HOUR 0 MAX_CONNECTIONS_PER_HOUR 0;";
    }
}
