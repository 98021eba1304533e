package io.binlogrelay.server.cli;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.Relay;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Manifest;
import java.io.IOException;
import java.io.InputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.file.DirectoryStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.TimeUnit;

/**
 * A process that does what a relay does in its first second, so that Java can list the classes for a {@link
 * ClassArchive}. One relay serves two small files of MySQL 8.4, a second one copies them, and {@code status} watches.
 * All of it stays on loopback and in the folder that is the only argument.
 */
final class Rehearsal {
    private static final String LOOPBACK = "127.0.0.1";
    private static final UUID ORIGIN = new UUID(0, 1);
    private static final String LAST_GTID = ORIGIN + ":1-3";
    private static final long LIMIT_NANOS = TimeUnit.MINUTES.toNanos(2);
    private static final int POLL_MS = 100;

    private final Path folder;
    private final String password = UUID.randomUUID().toString();

    private Rehearsal(Path folder) {
        this.folder = folder;
    }

    public static void main(String[] args) {
        int exitCode = Exit.FAULT;
        try {
            new Rehearsal(Path.of(args[0])).run();
            exitCode = Exit.OK;
        } catch (IOException | ConfigException | InterruptedException | RuntimeException e) {
            System.err.println(e);
        } finally {
            System.exit(exitCode);
        }
    }

    private void run() throws IOException, ConfigException, InterruptedException {
        Preload.begin();
        Preload.awaitLogging();
        fillStore(folder.resolve("parent"));
        // Bound and not listening: the parent's source refuses, and no other program can be at that port.
        try (Socket noSource = boundSocket()) {
            int parentPort = freePort();
            Path parent = writeConfig("parent", 2, parentPort, noSource.getLocalPort());
            Relay relay = Relay.start(parent, ConfigFile.load(parent));
            try (relay) {
                serveUntilCopied(writeConfig("child", 3, 0, parentPort).toString());
                command("status", "--config", parent.toString());
                command("--help");
            }
        }
    }

    /** Stops the relay in order, so that no thread adds to the list of classes while the JVM exits. */
    private void serveUntilCopied(String config) throws IOException, InterruptedException {
        // Making a second key would take longer than all the rest.
        Path dataDir = Files.createDirectory(folder.resolve("child"));
        try (DirectoryStream<Path> keyFiles = Files.newDirectoryStream(folder.resolve("parent"), "*.pem")) {
            for (Path file : keyFiles) {
                Files.copy(file, dataDir.resolve(file.getFileName()));
            }
        }
        Thread serve = new Thread(() -> System.err.print(command("serve", "--config", config)), "rehearsal");
        serve.start();
        long began = System.nanoTime();
        String status = "";
        while (!status.contains(LAST_GTID)) {
            if (!serve.isAlive() || System.nanoTime() - began > LIMIT_NANOS) {
                throw new IOException("the files were not copied: " + status);
            }
            Thread.sleep(POLL_MS);
            status = command("status", "--config", config);
        }
        serve.interrupt();
        serve.join();
    }

    private static void fillStore(Path dataDir) throws IOException {
        try (BinlogStore store = BinlogStore.open(new LocalDisk(), dataDir)) {
            StoreWriter writer = store.writer();
            Map<String, String> variables = Map.of("gtid_mode", "ON", "binlog_checksum", "CRC32", "version", "8.4.2");
            writer.beginGeneration(
                    1, new Manifest(ORIGIN, 1, "8.4.2", GtidSet.EMPTY, null), variables, "binlog.000001");
            writer.append(events("rehearsal.000001"));
            writer.beginFile("binlog.000002", true);
            writer.append(events("rehearsal.000002"));
            writer.publish();
        }
    }

    private static ByteBuffer events(String resource) throws IOException {
        try (InputStream file = requireNonNull(Rehearsal.class.getResourceAsStream(resource))) {
            return ByteBuffer.wrap(file.readAllBytes()).position(Position.FIRST_OFFSET);
        }
    }

    private Path writeConfig(String name, int serverId, int port, int sourcePort) throws IOException {
        String config = """
                server_id = %2$d
                data_dir = "%1$s"
                [listen]
                address = "%3$s:%4$d"
                [http]
                address = "%3$s:%5$d"
                [source]
                addresses = ["%3$s:%6$d"]
                user = "rehearsal"
                password = "%7$s"
                [[accounts]]
                user = "rehearsal"
                password = "%7$s"
                [retention]
                max_size = "1GiB"
                """.formatted(name, serverId, LOOPBACK, port, freePort(), sourcePort, password);
        return Files.writeString(folder.resolve(name + ".toml"), config);
    }

    private static int freePort() throws IOException {
        try (Socket socket = boundSocket()) {
            return socket.getLocalPort();
        }
    }

    private static Socket boundSocket() throws IOException {
        Socket socket = new Socket();
        socket.bind(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0));
        return socket;
    }

    private static String command(String... args) {
        StringWriter printed = new StringWriter();
        Main.run(new PrintWriter(printed), new PrintWriter(printed), args);
        return printed.toString();
    }
}
