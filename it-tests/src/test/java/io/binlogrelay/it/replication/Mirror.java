package io.binlogrelay.it.replication;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Event;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;

/** Checks that a relay's files are its source's. */
final class Mirror {
    private Mirror() {}

    static List<String> closedFiles(Server server) {
        List<String> names = server.binlogNames();
        return names.subList(0, names.size() - 1);
    }

    static void assertClosedFilesEqual(Mysql source, Relay relay) {
        relay.awaitCaughtUp(source);
        assertThat(relay.binlogNames()).isEqualTo(source.binlogNames());
        assertThat(closedFiles(source))
                .isNotEmpty()
                .allSatisfy(name -> assertSameBytes(source.binlog(name), relay.binlog(name)));
    }

    static void assertSameBytes(Path expected, Path actual) {
        try {
            assertThat(Files.mismatch(expected, actual))
                    .as("first difference between %s and %s", expected, actual)
                    .isEqualTo(-1);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    static List<Event> events(Server server) {
        return server.binlogNames().stream()
                .flatMap(name -> BinlogFile.events(server.binlog(name)).stream())
                .toList();
    }
}
