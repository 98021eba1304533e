package io.binlogrelay.server.check;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.bucket.S3Bucket;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.Counters;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * Makes each kind of request that the relay would make of its bucket. For a relay that writes, it stores and deletes
 * one small object under {@code checks/}, where no relay looks. Blocks, for up to {@code archive.timeout} a request.
 */
public final class ArchiveCheck {
    private static final int FORMAT = BucketContents.FORMAT;
    private static final int MAX_FORMAT_BYTES = 64;
    private static final int MAX_HISTORY_BYTES = 64 << 20;
    private static final byte[] PROBE = "Left by binlog-relay check. Safe to delete.\n".getBytes(US_ASCII);

    private interface Step {
        void run() throws IOException;
    }

    private final ArchiveConfig config;
    private final Bucket bucket;
    private final List<CheckResult> results = new ArrayList<>();

    ArchiveCheck(ArchiveConfig config, Bucket bucket) {
        this.config = config;
        this.bucket = bucket;
    }

    public static List<CheckResult> run(RelayConfig relay, ArchiveConfig config) {
        ExecutorService calls = Executors.newFixedThreadPool(2, new DefaultThreadFactory("archive-call", true));
        try (Bucket bucket = new S3Bucket(config, calls, new Counters())) {
            return new ArchiveCheck(config, bucket).all(relay);

        } finally {
            calls.shutdown();
        }
    }

    List<CheckResult> all(RelayConfig relay) {
        if (config.isPlainHttp() && !config.isOnLoopback()) {
            results.add(CheckResult.warning(
                    "anyone on the way to %s can %s the binlog"
                            .formatted(config.server(), config.keyFile() == null ? "read or change" : "hold back"),
                    "use https:// in archive.endpoint"));
        }
        AgeKeys keys = keys();
        if (!passes(() -> bucket.list("format", ""))) {
            return results;
        }
        results.add(CheckResult.ok("can list the bucket at " + config.server()));
        boolean hasSource = relay.source().isConfigured();
        boolean writes = hasSource && config.mode() == ArchiveConfig.Mode.WRITE;
        if (!passes(() -> results.add(format(writes)))
                || results.get(results.size() - 1).level() == CheckResult.Level.FAULT) {
            return results;
        }
        if (keys != null) {
            passes(() -> newestHistory(keys).ifPresent(results::add));
        }
        if (writes) {
            probe("checks/%d.%016x"
                    .formatted(relay.serverId(), ThreadLocalRandom.current().nextLong()));
        } else {
            results.add(CheckResult.ok("this relay only reads the bucket, since "
                    + (hasSource ? "archive.mode is \"read\"" : "it has no [source]")));
        }
        return results;
    }

    /** Null if the file is bad. */
    private @Nullable AgeKeys keys() {
        Path file = config.keyFile();
        if (file == null) {
            return AgeKeys.NONE;
        }
        try {
            AgeKeys keys = AgeKeys.read(file);
            results.add(CheckResult.ok(file + " holds a key that the relay can use"));
            return keys;
        } catch (IOException e) {
            results.add(CheckResult.fault(Reason.of(e), "correct archive.key_file"));
            return null;
        }
    }

    private CheckResult format(boolean writes) throws BucketException {
        String text;
        try {
            text = new String(bucket.get("format", 0, MAX_FORMAT_BYTES), US_ASCII).strip();
        } catch (DamagedObjectException absent) {
            return writes
                    ? CheckResult.ok("there is no archive yet; the relay will begin one")
                    : CheckResult.warning(
                            "there is no archive to read yet",
                            "correct archive.url, or start the relay that writes it");
        }
        if (!text.matches("[1-9]\\d{0,8}")) {
            return CheckResult.fault(
                    "the object \"format\" is not a relay's", "give the archive a prefix of its own in archive.url");
        }
        return Integer.parseInt(text) == FORMAT
                ? CheckResult.ok("the archive has format " + FORMAT)
                : CheckResult.fault(
                        "the archive has format %s, and this release reads format %d".formatted(text, FORMAT),
                        "run the release that wrote it, or a later one");
    }

    private Optional<CheckResult> newestHistory(AgeKeys keys) throws IOException {
        Bucket.Entry newest = bucket.listAll("histories/", "").stream()
                .max(Comparator.comparing(Bucket.Entry::modified).thenComparing(Bucket.Entry::key))
                .orElse(null);
        if (newest == null || !newest.key().endsWith(".age")) {
            return Optional.empty();
        }
        if (!keys.encrypts()) {
            return Optional.of(CheckResult.fault(
                    "the archive is encrypted", "set archive.key_file to a copy of the writing relay's"));
        }
        byte[] stored = bucket.get(newest.key(), 0, MAX_HISTORY_BYTES);
        try {
            keys.decrypt(newest.key(), stored);
            return Optional.of(CheckResult.ok("the key decrypts " + newest.key()));
        } catch (BucketException noKeyFits) {
            return Optional.of(CheckResult.fault(
                    "no key in archive.key_file decrypts " + newest.key(),
                    "add the key of the relay that wrote it to " + config.keyFile()));
        }
    }

    /** Goes on after a refusal where it can, so that one run names every missing permission. */
    private void probe(String key) {
        int before = results.size();
        if (passes(() -> bucket.put(key, PROBE, PROBE.length))) {
            passes(() -> readBack(key));
            passes(() -> bucket.upload(key + ".upload").abort());
        }
        passes(bucket::unfinished);
        passes(() -> bucket.delete(key));
        if (results.size() == before) {
            results.add(CheckResult.ok("can write, read a range, begin, list and abort uploads, and delete"));
        }
    }

    private void readBack(String key) throws IOException {
        if (!Arrays.equals(bucket.get(key, 1, PROBE.length - 2), Arrays.copyOfRange(PROBE, 1, PROBE.length - 1))) {
            throw new DamagedObjectException(key, "came back with other bytes than were written");
        }
    }

    private boolean passes(Step step) {
        try {
            step.run();
            return true;
        } catch (BucketException e) {
            results.add(CheckResult.fault(e.problem(), e.fix()));
        } catch (IOException e) {
            results.add(CheckResult.fault(Reason.of(e), "check the server, and any cache or proxy before it"));
        }
        return false;
    }
}
