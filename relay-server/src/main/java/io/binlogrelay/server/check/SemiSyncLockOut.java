package io.binlogrelay.server.check;

import java.util.Map;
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

    /**
     * A warning if the source would wait long for this relay alone.
     *
     * @param otherAcknowledgers the semi-sync replicas that are connected now, without this relay
     */
    static Optional<CheckResult> judge(Map<String, String> variables, long otherAcknowledgers) {
        boolean newNames = variables.containsKey("rpl_semi_sync_source_enabled");
        String prefix = newNames ? "rpl_semi_sync_source_" : "rpl_semi_sync_master_";
        String replica = newNames ? "replica" : "slave";
        if (!"ON".equals(variables.get(prefix + "enabled"))
                || "OFF".equals(variables.get(prefix + "wait_no_" + replica))) {
            return Optional.empty();
        }
        String timeoutMs = variables.getOrDefault(prefix + "timeout", "0");
        long needed = Long.parseLong(variables.getOrDefault(prefix + "wait_for_" + replica + "_count", "1"));
        // A timeout that is meant as "never" can exceed a long.
        if (Double.parseDouble(timeoutMs) <= SHORT_TIMEOUT_MS || otherAcknowledgers >= needed) {
            return Optional.empty();
        }
        return Optional.of(CheckResult.warning(
                "the source cannot commit without this relay for " + timeoutMs + " ms. If CREATE USER or GRANT runs"
                        + " while the relay is away, nobody can log in for that long, not even the relay",
                "run a second acknowledger (another relay or a semi-sync replica), or shorten the timeout:\n"
                        + "SET GLOBAL " + prefix + "timeout = " + SHORT_TIMEOUT_MS + ";  -- and in my.cnf"));
    }
}
