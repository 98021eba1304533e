package io.binlogrelay.it.bench;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.proxy.BucketProxy;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;

/** An empty archive behind a proxy that holds each request, as the way to a cloud's object storage would. */
final class DistantBucket {
    /** The default of {@code archive.interval}. */
    static final Duration INTERVAL = Duration.ofSeconds(5);

    private static final Duration DELAY = Duration.ofMillis(40);

    final ObjectStore store;
    final BucketProxy proxy;

    private final Rig rig;

    DistantBucket(Rig rig) {
        this.rig = rig;
        store = rig.lab.bucket();
        proxy = rig.lab.proxy(store).delay(DELAY);
    }

    /** Gives a relay this archive, with every setting at its default. The tiny sizes keep the tests' short interval. */
    Relay attach(Relay relay) {
        relay.archive(store, proxy.port());
        return rig.scale.isQuick() ? relay : relay.unset("archive.interval");
    }

    /** The same with a new age key. */
    Relay attachEncrypted(Relay relay) {
        Path key = relay.folder().resolve("archive.key");
        Program.run("age-keygen", "-o", key.toString()).orFail();
        return attach(relay).set("archive.key_file", key);
    }

    /** The keys of the closed files' records, oldest first. The proxy does not see this request. */
    List<String> records() {
        return store.list("records/");
    }

    void awaitRecords(int count) {
        rig.lab.await(count + " records in the bucket", () -> records().size() >= count);
    }

    /** What a JSON object of an unencrypted archive says, without its checksum. */
    JsonObject document(String key) {
        return JsonParser.parseString(new String(store.get(key), UTF_8))
                .getAsJsonObject()
                .getAsJsonObject("body");
    }

    /** Waits until the relay has read the bucket, and so has loaded the S3 client, and has nothing left to ship. */
    static void awaitShipped(Relay relay) {
        relay.lab()
                .await(
                        relay.name() + " to have shipped everything",
                        () -> state(relay).equals("shipping") && lagBytes(relay) == 0);
    }

    static long lagBytes(Relay relay) {
        return relay.globalStatus("Relay_archive_lag_bytes");
    }

    private static String state(Relay relay) {
        return requireNonNull(
                relay.sql().row("SHOW GLOBAL STATUS LIKE 'Relay_archive_state'").get("Value"));
    }
}
