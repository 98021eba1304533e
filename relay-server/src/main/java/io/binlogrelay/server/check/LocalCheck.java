package io.binlogrelay.server.check;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.transport.TlsIdentity;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/** What a well-formed config can still get wrong on this machine. */
public final class LocalCheck {
    private LocalCheck() {}

    public static List<Finding> run(RelayConfig config) {
        List<Finding> findings = new ArrayList<>();
        findings.add(dataFolder(config.dataDir()));
        Path certificate = config.listen().tlsCertificate();
        Path key = config.listen().tlsKey();
        if (certificate != null && key != null) {
            findings.add(certificate(certificate, key));
        }
        if (config.accounts().isEmpty()) {
            findings.add(Finding.warning("nobody can log in to the relay", "add an [[accounts]] block"));
        }
        for (Account account : config.accounts()) {
            if (account.login().password().reveal().isEmpty()) {
                findings.add(
                        Finding.warning("account " + account.login().user() + " has an empty password", "set one"));
            }
        }
        RelayConfig.Retention retention = config.retention();
        if (retention.maxBytes() == null && retention.maxAge() == null && retention.minFreeBytes() == null) {
            findings.add(Finding.warning(
                    "files are kept until the disk is full",
                    "set max_size, max_age or min_free_disk under [retention]"));
        }
        return findings;
    }

    private static Finding dataFolder(Path folder) {
        Path existing = folder;
        while (!Files.exists(existing)) {
            existing = requireNonNull(existing.getParent());
        }
        String user = System.getProperty("user.name");
        if (!Files.isDirectory(existing)) {
            return Finding.fault(existing + " is not a folder", "choose another data_dir");
        }
        if (!Files.isWritable(existing)) {
            return Finding.fault(
                    "user " + user + " may not write to " + existing,
                    "run as the service's user, choose another data_dir, or: install -d -m 700 -o " + user + " "
                            + folder);
        }
        return Finding.ok("user %s can write to %s (%s free)"
                .formatted(user, folder, Units.formatSize(existing.toFile().getUsableSpace())));
    }

    private static Finding certificate(Path certificate, Path key) {
        try {
            Instant expiry = TlsIdentity.read(certificate, key)
                    .chain()
                    .get(0)
                    .getNotAfter()
                    .toInstant();
            return expiry.isAfter(Instant.now())
                    ? Finding.ok(certificate + " fits its key and is valid until " + expiry)
                    : Finding.warning(certificate + " expired at " + expiry, "renew it, then send SIGHUP");
        } catch (IOException e) {
            return Finding.fault(String.valueOf(e.getMessage()), "correct listen.tls_cert and listen.tls_key");
        }
    }
}
