package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.workload.RowWriter;
import java.util.Map;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Both links compressed. The source and the replica count the bytes on their own sockets. */
class WireCompressionIT {
    private static final int BLOB_BYTES = 20_000_000;

    @AutoClose
    static final Lab LAB = new Lab();

    private static Mysql source;
    private static Replica replica;
    private static Position secondTransaction;

    @BeforeAll
    static void start() {
        source = LAB.source();
        replica = LAB.replica();
        Accounts.create(source, Accounts.READER_GRANTS);
        source.exec("CREATE DATABASE shop");
        secondTransaction = source.position();
        source.exec(
                "CREATE TABLE shop.blobs (id INT PRIMARY KEY, b LONGBLOB)",
                "INSERT INTO shop.blobs VALUES (1, REPEAT('x', " + BLOB_BYTES + ")), (2, RANDOM_BYTES(1000))");
    }

    @ParameterizedTest
    @ValueSource(strings = {"zlib", "zstd"})
    void theStreamAndPassThroughSurviveAndShrink(String algorithm) {
        // Each server then refuses a connection that is not compressed this way. Open ones stay.
        source.exec("SET GLOBAL protocol_compression_algorithms = '" + algorithm + "'");
        replica.reset();
        long sentBefore = source.globalStatus("Bytes_sent");
        long receivedBefore = replica.globalStatus("Bytes_received");
        try (Relay relay = Accounts.withPassThrough(LAB.relay(source))
                .set("source.compression", algorithm)
                .start()) {
            replica.followByGtid(relay.port(), "SOURCE_COMPRESSION_ALGORITHMS='" + algorithm + "'");
            RowWriter.write(source, 20);
            replica.awaitEqual(source);
            assertThat(replica.globalStatus("Bytes_received") - receivedBefore)
                    .isBetween(BLOB_BYTES / 10_000L, BLOB_BYTES / 20L);

            String query = "SELECT b FROM shop.blobs WHERE id = 1";
            assertThat(source.version()
                            .client(
                                    "mysql",
                                    relay.port(),
                                    Accounts.CDC,
                                    "--compression-algorithms=" + algorithm,
                                    "--max-allowed-packet=64M",
                                    "-NBe",
                                    query)
                            .orFail()
                            .equals("x".repeat(BLOB_BYTES) + "\n"))
                    .isTrue();
            // This client is not compressed, and checks every sequence id.
            try (DumpClient client = DumpClient.connect(relay.port(), Accounts.CDC, Map.of())) {
                assertThat(client.query(query).get(0).get(0).length()).isEqualTo(BLOB_BYTES);
            }
            assertThat(source.globalStatus("Bytes_sent") - sentBefore).isLessThan(BLOB_BYTES / 20);
        }
    }

    /** Each gets frames that were made for another client, with that one's sequence ids inside. */
    @ParameterizedTest
    @ValueSource(strings = {"zlib", "zstd"})
    void realClientsTakeSharedFrames(String algorithm) {
        source.exec("SET GLOBAL protocol_compression_algorithms = DEFAULT");
        replica.reset();
        try (Relay relay = LAB.relay(source).start()) {
            relay.awaitCaughtUp(source);
            // The second reading has the chunks cached, and their frames kept.
            decoded(relay.port(), algorithm, Position.FIRST);
            decoded(relay.port(), algorithm, Position.FIRST);
            long before = compressedBytes(relay);

            // Starting later, it has other sequence ids.
            assertThat(decoded(relay.port(), algorithm, secondTransaction))
                    .isEqualTo(decoded(source.port(), algorithm, secondTransaction));
            replica.followByGtid(relay.port(), "SOURCE_COMPRESSION_ALGORITHMS='" + algorithm + "'");
            try (Relay child =
                    LAB.relay(relay).set("source.compression", algorithm).start()) {
                RowWriter.write(source, 20);
                replica.awaitEqual(source);
                child.awaitCaughtUp(source);
            }
            assertThat(before).isGreaterThan(BLOB_BYTES);
            assertThat(compressedBytes(relay) - before).isLessThan(BLOB_BYTES / 10);
        }
    }

    private static long compressedBytes(Relay relay) {
        return Long.parseLong(relay.sql()
                .row("SHOW GLOBAL STATUS LIKE 'Relay_compressed_bytes'")
                .get("Value"));
    }

    private static String decoded(int port, String algorithm, Position start) {
        return source.version()
                .client(
                        "mysqlbinlog",
                        port,
                        Login.REPLICA,
                        "--read-from-remote-server",
                        "--compression-algorithms=" + algorithm,
                        "--verify-binlog-checksum",
                        "--base64-output=decode-rows",
                        "--start-position=" + start.offset(),
                        start.file())
                .orFail();
    }

    @Test
    void aZstdLibraryThatCannotLoadIsNamedAndZlibStillWorks() {
        source.exec("SET GLOBAL protocol_compression_algorithms = 'zlib,zstd'");
        try (Relay relay = LAB.relay(source)
                .jvmFlags("-Djava.io.tmpdir=/dev/null/unusable")
                .set("source.compression", "zstd")) {
            relay.launch().awaitListening();
            relay.awaitSyncer("halted", "cannot load a library", "java.io.tmpdir");

            relay.set("source.compression", "zlib").restart();
            relay.awaitCaughtUp(source);
        }
    }
}
