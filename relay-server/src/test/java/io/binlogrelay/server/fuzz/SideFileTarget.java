package io.binlogrelay.server.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;

/** The input as an index, a link and a manifest, each with the right checksum. The store serves right, or refuses. */
final class SideFileTarget implements Target {
    private static final Path FOLDER = ModelMirror.DIR.resolve("0001");
    private static final Path INDEX = FOLDER.resolve("binlog.000001.idx");
    private static final List<Path> TEXTS =
            List.of(FOLDER.resolve("binlog.000002.link"), FOLDER.resolve("source.properties"));

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(1).rotate();

    SideFileTarget() {
        try {
            new ModelMirror(disk).follow(log).close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>(List.of(Arrays.copyOf(disk.bytes(INDEX), (int) disk.size(INDEX) - 4)));
        TEXTS.forEach(path -> seeds.add(new String(disk.bytes(path), UTF_8).split("\n", 2)[1].getBytes(UTF_8)));
        return seeds;
    }

    @Override
    public void run(byte[] input) throws IOException {
        int crc = Block.crcOf(input, input.length);
        check(
                INDEX,
                ByteBuffer.allocate(input.length + 4).put(input).putInt(crc).array());
        byte[] line = "# crc32c %08x\n".formatted(crc).getBytes(UTF_8);
        for (Path path : TEXTS) {
            check(
                    path,
                    ByteBuffer.allocate(line.length + input.length)
                            .put(line)
                            .put(input)
                            .array());
        }
    }

    private void check(Path path, byte[] content) throws IOException {
        byte[] original = disk.bytes(path);
        disk.tamper(path, content);
        try (BinlogStore store = BinlogStore.openReadOnly(disk, ModelMirror.DIR)) {
            for (Segment segment : store.view().segments()) {
                if (segment.damage() == null) {
                    assertThat(ModelMirror.read(store, segment))
                            .isEqualTo(log.file(segment.name()).bytes());
                }
            }
        } catch (IOException refused) {
            assertThat(refused).message().isNotBlank();
        } finally {
            disk.tamper(path, original);
        }
    }
}
