package io.binlogrelay.server.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.RowDrafts;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Top;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;

/** The input as a summary of tables: as it is, which must not change an answer, and as one entry with the right checksum. */
final class SummaryTarget implements Target {
    private static final Path SUMMARY = ModelMirror.path("binlog.000001.tables.idx");
    private static final int HEAD_BYTES = 8;

    private final FakeDisk disk = new FakeDisk();
    private final BinlogStore store;
    private final Top.Result expected;
    private final byte[] sound;

    SummaryTarget() {
        ModelLog log = new ModelLog(1, new Random(1));
        RowDrafts.commit(log, 0, RowDrafts.statement("RENAME TABLE a TO b"));
        RowDrafts.fill(log, 1);
        try {
            store = new ModelMirror(disk).follow(log.rotate()).store();
            expected = top();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        sound = disk.bytes(SUMMARY);
    }

    @Override
    public List<byte[]> seeds() {
        int bodyBytes = ByteBuffer.wrap(sound).getInt(4);
        return List.of(sound, Arrays.copyOfRange(sound, HEAD_BYTES, HEAD_BYTES + bodyBytes));
    }

    @Override
    public void run(byte[] input) throws IOException {
        disk.tamper(SUMMARY, input);
        assertThat(top()).isEqualTo(expected);

        ByteBuffer entry = ByteBuffer.allocate(HEAD_BYTES + input.length + 4);
        entry.put(sound, 0, 4).putInt(input.length).put(input);
        disk.tamper(
                SUMMARY,
                entry.putInt(Block.crcOf(entry.array(), entry.position())).array());
        assertThat(top().coverage().damaged()).isFalse();
    }

    private Top.Result top() throws IOException {
        return new Top(true, 0)
                .count(new Search(store, new Criteria(Set.of(), null, null, TableFilter.NONE), Pace.NONE));
    }
}
