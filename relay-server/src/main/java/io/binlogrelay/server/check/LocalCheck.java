package io.binlogrelay.server.check;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.config.Account;
import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.limits.ClientLimits;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.transport.TlsIdentity;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFileAttributes;
import java.nio.file.attribute.PosixFilePermission;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.Set;

/** What a well-formed config can still get wrong on this machine. */
public final class LocalCheck {
    private LocalCheck() {}

    /** @param secretFiles those that hold a password or a private key */
    public static List<CheckResult> run(RelayConfig config, Set<Path> secretFiles) {
        List<CheckResult> results = new ArrayList<>();
        results.add(dataFolder(config.dataDir()));
        secretFiles.stream()
                .filter(LocalCheck::anyoneMayRead)
                .forEach(file -> results.add(CheckResult.warning(
                        "every user of this machine can read the secret in " + file, "chmod o-r " + quoted(file))));
        Path certificate = config.listen().tlsCertificate();
        Path key = config.listen().tlsKey();
        if (certificate != null && key != null) {
            results.add(certificate(certificate, key, "listen"));
        }
        Path clientCa = config.listen().tlsCa();
        if (clientCa != null) {
            results.add(clientCa(clientCa));
        }
        results.addAll(httpPort(config.http()));
        if (config.accounts().isEmpty()) {
            results.add(CheckResult.warning("nobody can log in to the relay", "add an [[accounts]] block"));
        }
        for (Account account : config.accounts()) {
            if (account.login().needsNoSecret()) {
                results.add(
                        CheckResult.warning("account " + account.login().user() + " has an empty password", "set one"));
            }
        }
        ClientLimits.Shortfall shortfall = ClientLimits.of(config).shortfall();
        if (shortfall != null) {
            results.add(CheckResult.warning("when run as this check is, " + shortfall.cause(), shortfall.remedy()));
        }
        RelayConfig.Retention retention = config.retention();
        if (retention.maxBytes() == null && retention.maxAge() == null && retention.minFreeBytes() == null) {
            results.add(CheckResult.warning(
                    "files are kept until the disk is full",
                    "set max_size, max_age or min_free_disk under [retention]"));
        }
        return results;
    }

    private static CheckResult dataFolder(Path folder) {
        Path existing = folder;
        while (!Files.exists(existing)) {
            existing = requireNonNull(existing.getParent());
        }
        String user = System.getProperty("user.name");
        if (!Files.isDirectory(existing)) {
            return CheckResult.fault(existing + " is not a folder", "choose another data_dir");
        }
        if (!Files.isWritable(existing)) {
            return CheckResult.fault(
                    "user " + user + " may not write to " + existing,
                    "run as the service's user, choose another data_dir, or: install -d -m 700 -o " + user + " "
                            + quoted(folder));
        }
        Optional<String> owner = attributes(folder).map(found -> found.owner().getName());
        if (user.equals("root") && owner.isPresent() && !owner.get().equals(user)) {
            return CheckResult.warning(
                    folder + " belongs to " + owner.get() + ", who may be unable to read what root can",
                    "run check and serve as that user: sudo -u " + owner.get() + " binlog-relay ...");
        }
        return CheckResult.ok("user %s can write to %s (%s free)"
                .formatted(user, folder, Units.formatSize(existing.toFile().getUsableSpace())));
    }

    private static boolean anyoneMayRead(Path file) {
        for (Path folder = file.getParent(); folder != null; folder = folder.getParent()) {
            if (!allows(folder, PosixFilePermission.OTHERS_EXECUTE)) {
                return false;
            }
        }
        return allows(file, PosixFilePermission.OTHERS_READ);
    }

    private static boolean allows(Path path, PosixFilePermission permission) {
        return attributes(path)
                .filter(found -> found.permissions().contains(permission))
                .isPresent();
    }

    private static Optional<PosixFileAttributes> attributes(Path path) {
        try {
            return Optional.of(Files.readAttributes(path, PosixFileAttributes.class));
        } catch (IOException | UnsupportedOperationException absentOrNotPosix) {
            return Optional.empty();
        }
    }

    /** Quoted for a shell. */
    private static String quoted(Path path) {
        return "'" + path.toString().replace("'", "'\\''") + "'";
    }

    private static CheckResult clientCa(Path file) {
        try {
            TlsIdentity.readCertificates(file);
            return CheckResult.ok("client certificates are checked against " + file);
        } catch (IOException e) {
            return CheckResult.fault(Reason.of(e), "correct listen.tls_ca");
        }
    }

    private static List<CheckResult> httpPort(HttpConfig http) {
        if (http.tlsCertificate() != null && http.tlsKey() != null) {
            return List.of(certificate(http.tlsCertificate(), http.tlsKey(), "http"));
        }
        InetAddress address = new InetSocketAddress(http.address().host(), 0).getAddress();
        return http.login() == null || (address != null && address.isLoopbackAddress())
                ? List.of()
                : List.of(CheckResult.warning(
                        "the HTTP port's password crosses the network in the clear",
                        "set tls_cert and tls_key under [http]"));
    }

    private static CheckResult certificate(Path certificate, Path key, String section) {
        try {
            Instant expiry = TlsIdentity.read(certificate, key)
                    .chain()
                    .get(0)
                    .getNotAfter()
                    .toInstant();
            return expiry.isAfter(Instant.now())
                    ? CheckResult.ok(certificate + " fits its key and is valid until " + expiry)
                    : CheckResult.warning(certificate + " expired at " + expiry, "renew it, then reload");
        } catch (IOException e) {
            return CheckResult.fault(Reason.of(e), "correct %1$s.tls_cert and %1$s.tls_key".formatted(section));
        }
    }
}
