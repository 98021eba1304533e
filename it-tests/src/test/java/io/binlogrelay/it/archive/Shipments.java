package io.binlogrelay.it.archive;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.workload.RowWriter;
import java.util.Collections;
import java.util.List;
import java.util.regex.Pattern;

/** Makes files for the archive, and watches them go there. */
final class Shipments {
    static final int MIB = 1 << 20;

    private static final Pattern LOCAL_BINLOG = Pattern.compile("\\d{4}/binlog\\.\\d+");

    private Shipments() {}

    /** Such a relay keeps no file that the bucket has, and is quick to find its source again. */
    static Relay keepingLittle(Relay relay) {
        return relay.set("retention.max_size", "1B").set("source.max_backoff", "200ms");
    }

    /** Adds a few transactions to the open file, closes it and returns its name. */
    static String closeFile(Mysql source) {
        RowWriter.write(source, 3);
        String name = source.position().file();
        source.rotate();
        return name;
    }

    /** Commits one transaction of rows that do not compress. Only the binlog keeps them. */
    static void writeNoise(Mysql source, int rows, int bytesEach) {
        source.exec(
                "SET block_encryption_mode = 'aes-128-cbc'",
                "CREATE DATABASE IF NOT EXISTS noise",
                "CREATE TABLE IF NOT EXISTS noise.t (v LONGBLOB) ENGINE=BLACKHOLE",
                "INSERT INTO noise.t VALUES "
                        + String.join(
                                ", ",
                                Collections.nCopies(
                                        rows,
                                        "(AES_ENCRYPT(REPEAT('x', %d), 'key', RANDOM_BYTES(16)))"
                                                .formatted(bytesEach))));
    }

    static JsonObject report(Relay relay) {
        return JsonParser.parseString(relay.http("/status.json").body())
                .getAsJsonObject()
                .getAsJsonObject("archive");
    }

    static String state(Relay relay) {
        return relay.sql().row("SHOW GLOBAL STATUS LIKE 'Relay_archive_state'").getOrDefault("Value", "");
    }

    static void awaitState(Relay relay, String state) {
        relay.lab()
                .await(
                        relay.name() + "'s archive to be " + state,
                        () -> state(relay).equals(state));
    }

    /** Waits until the relay knows that the bucket has all of the source's binlog. */
    static void awaitShipped(Relay relay, Mysql source) {
        relay.awaitCaughtUp(source);
        relay.lab()
                .await(
                        relay.name() + "'s archive to have no lag",
                        () -> relay.globalStatus("Relay_archive_lag_bytes") == 0);
    }

    static void awaitOnlyOpenFileOnDisk(Relay relay, Mysql source) {
        awaitShipped(relay, source);
        relay.lab()
                .await(
                        relay.name() + " to remove its closed files",
                        () -> filesOnDisk(relay).size() == 1);
    }

    static List<String> filesOnDisk(Relay relay) {
        return Folders.walk(relay.dataDir()).stream()
                .map(path -> relay.dataDir().relativize(path).toString())
                .filter(LOCAL_BINLOG.asMatchPredicate())
                .toList();
    }

    /** The keys in a folder of the bucket, such as {@code parts/}, that belong to files of that name. */
    static List<String> keys(ObjectStore bucket, String folder, String file) {
        return bucket.list(folder).stream()
                .filter(key -> key.contains("/" + file))
                .toList();
    }

    /** Waits until a closed file has a record, and returns the key of its bytes. */
    static String awaitObject(Lab lab, ObjectStore bucket, String file) {
        lab.await("a record of " + file, () -> !keys(bucket, "records/", file).isEmpty());
        return keys(bucket, "files/", file).get(0);
    }
}
