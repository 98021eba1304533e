package io.binlogrelay.server.check;

import io.binlogrelay.server.upstream.source.SemiSyncDemand;
import java.util.Optional;

/**
 * A statement such as CREATE USER holds MySQL's account lock while its commit waits for an acknowledgement. Nobody can
 * log in meanwhile, so a relay that is not connected just then cannot give one. Unless another replica does, that lasts
 * until the semi-sync timeout.
 */
final class SemiSyncLockOut {
    /** MySQL's default. */
    private static final long SHORT_TIMEOUT_MS = 10_000;

    private SemiSyncLockOut() {}

    /** A warning if the source would wait long for this relay alone. */
    static Optional<CheckResult> judge(SemiSyncDemand demand) {
        String timeout = demand.variable("timeout");
        String timeoutMs = demand.variables().getOrDefault(timeout, "0");
        // A timeout that is meant as "never" can exceed a long.
        if (!demand.needsThisRelay() || Double.parseDouble(timeoutMs) <= SHORT_TIMEOUT_MS) {
            return Optional.empty();
        }
        return Optional.of(CheckResult.warning(
                "the source cannot commit without this relay for " + timeoutMs + " ms. If CREATE USER or GRANT runs"
                        + " while the relay is away, nobody can log in for that long, not even the relay",
                "run a second acknowledger (another relay or a semi-sync replica), or shorten the timeout:\n"
                        + "SET GLOBAL " + timeout + " = " + SHORT_TIMEOUT_MS + ";  -- and in my.cnf"));
    }
}
