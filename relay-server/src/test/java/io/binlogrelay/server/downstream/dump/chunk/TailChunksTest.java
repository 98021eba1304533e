package io.binlogrelay.server.downstream.dump.chunk;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Random;
import org.junit.jupiter.api.Test;

class TailChunksTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));

    @Test
    void aByteThatARepairHasPutRightIsFramedAgain() throws IOException {
        ModelFile plain = log.rotate(Checksum.NONE).active();
        log.commitRows(600_000);
        log.commitRows(5000);
        mirror.follow(log).close();
        Path path = ModelMirror.path(plain.name());
        int changed = plain.size() - 1000;
        disk.flipBit(path, changed); // Without event checksums, start-up cannot see this.
        Segment active = mirror.view().active();
        TailChunks tail = new TailChunks(mirror.store().reader());
        assertThat(byteAt(tail, active, changed)).isNotEqualTo(plain.bytes()[changed]);
        disk.flipBit(path, 300_000);
        assertThatThrownBy(() -> mirror.read(active)).isInstanceOf(BinlogFault.class);

        mirror.follow(log);
        assertThat(byteAt(tail, active, changed)).isEqualTo(plain.bytes()[changed]);

        mirror.follow(log.commitAny(1));
        assertThat(byteAt(tail, active, changed)).isEqualTo(plain.bytes()[changed]);
    }

    private static byte byteAt(TailChunks tail, Segment active, long offset) {
        ByteBuf packets = find(tail, active, offset).packets(ByteBufAllocator.DEFAULT, offset, offset + 1, 1);
        byte value = packets.readByte();
        packets.release();
        return value;
    }

    private static Chunk find(TailChunks tail, Segment active, long offset) {
        return requireNonNull(tail.find(active, requireNonNull(active.activeIndex()), offset));
    }
}
