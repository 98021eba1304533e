package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Manifest;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Map;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** On a store that holds one file of a real MySQL 5.7. */
class LocateCommandTest {
    private static final Path BINLOG = Path.of("../protocol/src/test/resources/binlogs/5.7/binlog.000001");

    @TempDir
    Path dataDir;

    private final StringWriter out = new StringWriter();

    @Test
    void aTimeInsideASecondDoesNotPassOverThatSecondsTransactions() throws IOException {
        store("binlog.000001");
        assertThat(locate(Instant.EPOCH)).isZero();
        JsonObject first = place();

        assertThat(locate(Instant.parse(first.get("committed").getAsString()).plusMillis(500)))
                .isZero();
        assertThat(place()).isEqualTo(first);
        assertThat(out.toString()).contains("MySQL 5.7 logs when a statement began");
    }

    @Test
    void aTimeInFilesThatTheStoreLacksGetsNoPlace() throws IOException {
        store("binlog.000042");

        assertThat(locate(Instant.EPOCH)).isEqualTo(Exit.FAULT);
        assertThat(out.toString()).contains("\"places\": []", "before the oldest stored file", "binlog.000042:");
    }

    private void store(String name) throws IOException {
        try (BinlogStore store = BinlogStore.open(new LocalDisk(), dataDir)) {
            StoreWriter writer = store.writer();
            writer.settle();
            writer.beginGeneration(1, new Manifest(new UUID(1, 1), 1, "5.7.20", GtidSet.EMPTY, null), Map.of(), name);
            writer.append(ByteBuffer.wrap(Files.readAllBytes(BINLOG)).position(4));
            writer.publish();
            writer.sync();
        }
    }

    private int locate(Instant time) {
        out.getBuffer().setLength(0);
        PrintWriter both = new PrintWriter(out);
        return Main.run(both, both, "locate", "--json", dataDir.toString(), time.toString());
    }

    private JsonObject place() {
        return JsonParser.parseString(out.toString())
                .getAsJsonObject()
                .getAsJsonArray("places")
                .get(0)
                .getAsJsonObject();
    }
}
