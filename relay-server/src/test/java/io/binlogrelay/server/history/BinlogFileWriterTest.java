package io.binlogrelay.server.history;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.util.Random;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class BinlogFileWriterTest {
    @ParameterizedTest
    @CsvSource({"CRC32, CRC32", "CRC32, NONE", "NONE, CRC32", "NONE, NONE"})
    void eventsOfAnySizeGetThePlaceAndChecksumOfTheNewFile(Checksum from, Checksum to) throws IOException {
        Random random = new Random(1);
        ModelLog log = new ModelLog(1, random).rotate(from);
        log.commitRows(100);
        ModelFile.Placed copied = log.commitRows(8, Block.MAX_BYTES - 21, Block.MAX_BYTES - 19, 3 * Block.MAX_BYTES);
        ModelFile expected = new ModelFile("new.000001", 1, to, log.executed());
        expected.add(copied.transaction());

        ByteArrayOutputStream out = new ByteArrayOutputStream();
        try (ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(log)) {
            FormatDescription description =
                    new FormatDescription(expected.events().get(4).clone());
            BinlogFileWriter writer = new BinlogFileWriter(out, description, log.executed());
            EventCursor events = mirror.store().reader().events(mirror.view().active(), copied.start());
            for (EventView event = events.next(); event != null; event = events.next()) {
                writer.copy(events, event);
            }
            writer.flush();
            assertThat(writer.sizeBytes()).isEqualTo(out.size());
        }

        byte[] bytes = expected.bytes();
        byte[] withoutCreated = expected.description(0).at(4, 1, to);
        System.arraycopy(withoutCreated, 0, bytes, 4, withoutCreated.length);
        assertThat(out.toByteArray()).isEqualTo(bytes);
    }
}
