package io.binlogrelay.it.recovery;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.fixture.Sql;
import io.binlogrelay.it.proxy.BucketProxy;
import io.binlogrelay.it.proxy.BucketRequest;
import io.binlogrelay.it.wire.ServerException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.attribute.PosixFilePermissions;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Recovery from an encrypted archive that spans a failover, with both sources and the relay's disk gone. */
class ArchiveRecoveryIT {
    private static final String SEARCH = "SHOW BINLOG TRANSACTIONS OP DELETE";

    @AutoClose
    final Lab lab = new Lab();

    private final ObjectStore store = lab.bucket();
    private final BucketProxy proxy = lab.proxy(store);
    private final Path temporary = lab.folder("temporary");
    private final Mysql primary = lab.source();
    private final Replica standby = lab.replica();
    private final Relay relay = lab.relay(primary);

    @Test
    void everyCommandAnswersFromTheBucketAlone() throws Exception {
        Path key = lab.folder("keys").resolve("age.key");
        Program.run("age-keygen", "-o", key.toString()).orFail();
        relay.archive(store, proxy.port())
                .set("archive.key_file", key.toString())
                .set("retention.max_size", "1KiB")
                .set("source.max_backoff", "200ms")
                .env("TMPDIR", temporary.toString())
                .start();
        String accident = writeAcrossAFailover();
        Map<String, String> tables = standby.tables();
        String executed = standby.gtidExecuted();
        searchBySql(accident);

        assertThat(relay.stop()).isZero();
        primary.kill();
        Folders.delete(relay.dataDir());
        standby.exec("DROP DATABASE shop");
        standby.reset();
        proxy.forgetRequests();
        // A key that cannot write is enough.
        String config = relay.archiveKey(ObjectStore.READER).writeConfig().toString();

        Path files = lab.folder("export").resolve("files");
        relay.cli("export", "-c", config, "--before", "end", "-o", files.toString())
                .orFail();
        Restore.apply(files, standby);
        assertThat(standby.tables()).isEqualTo(tables);
        assertThat(standby.gtidExecuted()).isEqualTo(executed);

        Undoing undoing = new Undoing(standby, relay);
        relay.cli("undo", "-c", config, accident, "-o", undoing.file().toString())
                .orFail();
        undoing.apply();
        assertThat(standby.sql().column("SELECT id FROM shop.orders ORDER BY id"))
                .containsExactly("1", "2", "3");

        assertThat(relay.cli("find", "-c", config, "--op", "delete").orFail())
                .contains(accident, "Found 1 transaction");
        assertThat(relay.cli("top", "-c", config).orFail()).contains("shop.orders", "shop.visits");
        String object = store.list("files/" + accident.substring(0, accident.indexOf(':'))).stream()
                .filter(name -> name.contains("/binlog.000002."))
                .findFirst()
                .orElseThrow();
        assertThat(relay.cli("locate", "-c", config, accident).orFail()).contains(store.url() + object);

        assertThat(relay.cli("verify", store.url(), "-c", config).orFail()).contains("no faults");
        byte[] bytes = store.get(object);
        bytes[bytes.length / 2] ^= 1;
        store.put(object, bytes);
        Program.Result damaged = relay.cli("verify", "--archive", "-c", config);
        assertThat(damaged.out()).contains(object, "1 fault");
        assertThat(damaged.exitCode()).isOne();

        interruptACommand(config);
        assertThat(temporary).isEmptyDirectory();
        assertThat(relay.dataDir()).doesNotExist();
        assertThat(proxy.requests()).noneMatch(BucketRequest::isChange);
    }

    /** Returns the GTID of a DELETE, in a file that has left the relay's disk. */
    private String writeAcrossAFailover() {
        standby.followByGtid(primary.port());
        primary.exec(
                "CREATE DATABASE shop",
                "CREATE TABLE shop.orders (id INT PRIMARY KEY, item TEXT)",
                "CREATE TABLE shop.visits (id INT PRIMARY KEY, page TEXT)",
                "INSERT INTO shop.orders VALUES (1, 'kettle'), (2, 'cup'), (3, 'pot')");
        primary.rotate();
        String before = primary.gtidExecuted();
        primary.exec("DELETE FROM shop.orders WHERE id > 1");
        String accident = primary.sql().value("SELECT GTID_SUBTRACT(@@GLOBAL.gtid_executed, '" + before + "')");
        primary.rotate();
        primary.exec("INSERT INTO shop.visits VALUES (1, REPEAT('a', 2000))");
        relay.awaitCaughtUp(primary);
        standby.awaitEqual(primary);
        standby.stopReplica();
        relay.repoint(standby.port());
        standby.exec("INSERT INTO shop.visits VALUES (2, REPEAT('b', 2000))");
        standby.rotate();
        standby.exec("INSERT INTO shop.visits VALUES (3, REPEAT('c', 2000))");
        relay.awaitCaughtUp(standby);
        lab.await(
                "the first source's files to leave the disk", () -> Files.notExists(relay.binlog(1, "binlog.000003")));
        return accident;
    }

    private void searchBySql(String accident) {
        Predicate<BucketRequest> ofAccident =
                request -> request.isRead() && request.key().matches("files/.*/binlog\\.000002\\..*");
        proxy.forgetRequests();
        proxy.blackHole(ofAccident);
        try (Sql session = relay.connect()) {
            String id = session.value("SELECT CONNECTION_ID()");
            CompletableFuture<Void> killed = CompletableFuture.runAsync(() -> {
                lab.await("the search to wait for the bucket", () -> proxy.count(ofAccident) > 0);
                relay.exec("KILL QUERY " + id);
            });
            assertThatThrownBy(() -> session.rows(SEARCH)).hasMessageContaining("1317");
            killed.join();

            proxy.heal();
            proxy.deny(ofAccident);
            assertThatThrownBy(() -> session.rows(SEARCH)).isInstanceOf(ServerException.class);
            proxy.heal();
            lab.await("the search to read the archive again", () -> {
                try {
                    return session.column(SEARCH).equals(List.of(accident));
                } catch (ServerException pausing) {
                    return false;
                }
            });
        }
    }

    /** The JVM ends on SIGTERM as it does on Ctrl-C. */
    private void interruptACommand(String config) throws IOException {
        proxy.blackHole(request -> request.isRead() && request.key().startsWith("records/"));
        long before = proxy.count(request -> request.isRead() && request.key().startsWith("records/"));
        String java = Path.of(System.getProperty("java.home"), "bin", "java").toString();
        ProcessBuilder builder = Program.cutOffFromAws(new ProcessBuilder(
                        java, "-XX:TieredStopAtLevel=1", "-jar", Relay.jar().toString(), "top", "-c", config))
                .directory(relay.folder().toFile())
                .redirectErrorStream(true)
                .redirectOutput(lab.logFile("interrupted").toFile());
        builder.environment().put("TMPDIR", temporary.toString());
        Process command = builder.start();
        lab.own(() -> command.destroyForcibly().waitFor());
        lab.await(
                "the command to wait for the bucket",
                () -> proxy.count(request -> request.isRead() && request.key().startsWith("records/")) > before);
        try (Stream<Path> made = Files.list(temporary)) {
            assertThat(Files.getPosixFilePermissions(made.findFirst().orElseThrow()))
                    .isEqualTo(PosixFilePermissions.fromString("rwx------"));
        }
        command.destroy();
        lab.await("the command to end", () -> !command.isAlive());
    }
}
