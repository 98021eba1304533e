package io.binlogrelay.server.check;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.config.RelayConfig;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;

/** Judges a source's global variables against the config. */
final class SourceSettings {
    private static final int OLDEST_SUPPORTED = 50_700;

    private final Map<String, String> variables;

    SourceSettings(Map<String, String> variables) {
        this.variables = variables;
    }

    /** A fault if the relay cannot pull from this kind of server at all. */
    static Optional<CheckResult> unsupported(String version) {
        ServerVersion parsed = ServerVersion.parse(version);
        if (parsed.isMariaDb()) {
            return Optional.of(CheckResult.fault(
                    "the server is MariaDB (" + version + "), whose binlog and GTIDs the relay does not read",
                    "use MySQL 5.7 or later as the source"));
        }
        if (parsed.number() > 0 && parsed.number() < OLDEST_SUPPORTED) {
            return Optional.of(
                    CheckResult.fault("MySQL " + version + " is too old", "use MySQL 5.7 or later as the source"));
        }
        return Optional.empty();
    }

    /** A relay reports the origin's settings, apart from its identity and semi-sync. */
    boolean isRelay() {
        return variables.containsKey("binlog_relay_chain");
    }

    boolean writesBinlog() {
        return isOn("log_bin");
    }

    NameCase nameCase() {
        return NameCase.of(variables);
    }

    boolean hasPartialRevokes() {
        return isOn("partial_revokes");
    }

    List<CheckResult> judge(RelayConfig config) {
        List<CheckResult> results = new ArrayList<>();
        results.add(
                writesBinlog()
                        ? CheckResult.ok("log_bin is ON")
                        : CheckResult.fault(
                                "log_bin is OFF", "in my.cnf set log_bin = binlog, remove skip_log_bin, and restart"));
        results.add(serverId(config.serverId()));
        results.add(gtidMode(config.source().addresses().size() > 1));
        for (String name : List.of("log_replica_updates", "log_slave_updates")) {
            if (writesBinlog() && variables.containsKey(name) && !isOn(name)) {
                results.add(CheckResult.warning(
                        name + " is OFF: what this server replicates from another never reaches the relay",
                        inMyCnf(name + " = ON")));
                break;
            }
        }
        if (isOn("encrypt_binlog")) {
            results.add(CheckResult.fault(
                    "encrypt_binlog is ON: the relay does not support the binlog encryption of Percona Server 5.7",
                    inMyCnf("encrypt_binlog = OFF") + "; or upgrade to 8.0, whose binlog_encryption is supported"));
        }
        if (isOn("binlog_encryption")) {
            results.add(CheckResult.warning(
                    "binlog_encryption is ON, but the relay stores the binlog unencrypted",
                    "put " + config.dataDir() + " on an encrypted volume, as docs/security.md shows."
                            + " This check cannot tell whether it is on one"));
        }
        if (config.source().semiSync()) {
            results.add(semiSync());
        }
        return results;
    }

    private CheckResult serverId(long relayServerId) {
        String id = variables.getOrDefault("server_id", "0");
        if (id.equals("0")) {
            return CheckResult.fault(
                    "server_id is 0, so the server refuses replicas", "SET GLOBAL server_id = 1;  -- and in my.cnf");
        }
        return id.equals(Long.toString(relayServerId))
                ? CheckResult.fault("server_id " + id + " is also the relay's", "give the relay another server_id")
                : CheckResult.ok("server_id is " + id);
    }

    private CheckResult gtidMode(boolean hasFailoverCandidates) {
        String mode = variables.getOrDefault("gtid_mode", "OFF");
        if (isOn("gtid_mode")) {
            return CheckResult.ok("gtid_mode is ON");
        }
        String fix = inMyCnf("gtid_mode = ON and enforce_gtid_consistency = ON");
        return hasFailoverCandidates
                ? CheckResult.fault("gtid_mode is " + mode + ", but failover between source.addresses needs ON", fix)
                : CheckResult.warning(
                        "gtid_mode is " + mode + ": clients can only use positions, and there is no failover", fix);
    }

    private CheckResult semiSync() {
        if (isRelay()) {
            return CheckResult.warning(
                    "semi_sync has no effect: a relay takes no acknowledgements",
                    "set it on the relay that pulls from MySQL, and remove it here");
        }
        for (String name : List.of("rpl_semi_sync_source_enabled", "rpl_semi_sync_master_enabled")) {
            if (variables.containsKey(name)) {
                return isOn(name)
                        ? CheckResult.ok(name + " is ON")
                        : CheckResult.fault(
                                "semi_sync is set, but " + name + " is OFF",
                                "SET GLOBAL " + name + " = ON;  -- and in my.cnf");
            }
        }
        // The plugin got its new name in the same release as this variable, 8.0.26.
        String role = variables.containsKey("log_replica_updates") ? "source" : "master";
        return CheckResult.fault(
                "semi_sync is set, but the source has no semi-sync plugin",
                "INSTALL PLUGIN rpl_semi_sync_" + role + " SONAME 'semisync_" + role + ".so';\n"
                        + "SET GLOBAL rpl_semi_sync_" + role + "_enabled = ON;  -- and in my.cnf");
    }

    private String inMyCnf(String settings) {
        return "in %smy.cnf set %s, and restart".formatted(isRelay() ? "the origin's " : "", settings);
    }

    private boolean isOn(String name) {
        return "ON".equalsIgnoreCase(variables.get(name));
    }
}
