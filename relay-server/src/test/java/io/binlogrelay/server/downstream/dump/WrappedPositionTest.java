package io.binlogrelay.server.downstream.dump;

import static java.nio.file.StandardOpenOption.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Requests for places in a real file above 4 GiB. Its large events are holes, so it takes no room on the disk. */
class WrappedPositionTest {
    private static final String FILE = "binlog.000002";

    private final Random random = new Random(1);
    private final ModelLog log = new ModelLog(1, random).rotate(Checksum.NONE);
    private long end;

    @Test
    void aPositionWithTwoReadingsIsRefusedAndOneWithASingleReadingIsServed(@TempDir Path dir) throws IOException {
        long hugeStart = log.commitRows(100).end();
        try (ModelMirror mirror = new ModelMirror(new LocalDisk(), dir)) {
            mirror.follow(log).close();
            Gtid huge = log.nextGtid("");
            long lastStart;
            try (FileChannel file = FileChannel.open(dir.resolve("0001").resolve(FILE), WRITE)) {
                end = hugeStart;
                appendOf4GiB(file, huge);
                append(file, Draft.gtid(log.nextGtid(""), 1), Draft.query("CREATE TABLE first_after_the_wrap"));
                lastStart = end;
                append(file, Draft.gtid(log.nextGtid(""), 1), Draft.query("CREATE TABLE second_after_the_wrap"));
            }
            DumpRig rig = new DumpRig(mirror.store());

            assertThat(rig.from(FILE, hugeStart).received())
                    .contains("could mean %s:%d or %s:%d.".formatted(FILE, hugeStart, FILE, hugeStart + Position.WRAP))
                    .endsWith("ask by GTID")
                    .doesNotContain("BEGIN", "CREATE");
            assertThat(rig.excluding(log.executed().union(GtidSet.of(huge))).received())
                    .as("the remedy")
                    .contains("first_after_the_wrap", "second_after_the_wrap")
                    .doesNotContain("BEGIN");
            assertThat(rig.from(FILE, lastStart - Position.WRAP).received())
                    .contains("second_after_the_wrap")
                    .doesNotContain("first_after_the_wrap");
        }
    }

    /** The transaction ends at the offset whose low 32 bits are those of its start. */
    private void appendOf4GiB(FileChannel file, Gtid gtid) throws IOException {
        long xidStart = end + Position.WRAP - Draft.xid().at(0, 1, Checksum.NONE).length;
        append(file, Draft.gtid(gtid, 1), Draft.query("BEGIN"), Draft.tableMap(1));
        while (end < xidStart) {
            int length = (int) Math.min(1 << 30, xidStart - end);
            byte[] start = Draft.rows(8, end + length == xidStart, random).endingAt(end + length, 1, Checksum.NONE);
            file.write(ByteBuffer.wrap(start).order(ByteOrder.LITTLE_ENDIAN).putInt(9, length), end);
            end += length;
        }
        append(file, Draft.xid());
    }

    private void append(FileChannel file, Draft... events) throws IOException {
        for (Draft event : events) {
            end += file.write(ByteBuffer.wrap(event.at(end, 1, Checksum.NONE)), end);
        }
    }
}
