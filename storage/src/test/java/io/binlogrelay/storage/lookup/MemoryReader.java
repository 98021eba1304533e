package io.binlogrelay.storage.lookup;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Catalog;
import io.binlogrelay.storage.segment.FoundFile;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/** A store with no disk and no paths: a model log's bytes, read as an archive would read its objects. */
final class MemoryReader implements SegmentReader {
    private final ModelLog log;
    private final Map<String, FileIndex> indexes = new HashMap<>();
    private final StoreView view;

    MemoryReader(ModelLog log) throws IOException {
        this.log = log;
        Generation generation =
                new Generation(1, new Manifest(log.uuid(), log.serverId(), "8.4.2", GtidSet.EMPTY, null), Map.of());
        List<FoundFile> files = new ArrayList<>();
        for (ModelFile file : log.files()) {
            FileScanner scanner = new FileScanner(file.name(), FileScanner.BlockSink.DISCARD);
            scanner.feed(ByteBuffer.wrap(file.bytes(), 4, file.size() - 4));
            indexes.put(
                    file.name(),
                    file.equals(log.active())
                            ? scanner.index()
                            : scanner.index().sealed());
            files.add(new FoundFile(generation, file.name(), null, 0, file.size(), null));
        }
        view = new Catalog(files, indexes.get(log.active().name())).view();
    }

    StoreView view() {
        return view;
    }

    @Override
    public FileIndex index(Segment segment) {
        return indexes.get(segment.name());
    }

    @Override
    public FileIndex indexInMemory(Segment segment) {
        return index(segment);
    }

    @Override
    public BlockData read(Segment segment, FileIndex index, long offset) {
        Block block = index.blockAt(offset);
        return new BlockData(
                block, Arrays.copyOfRange(log.file(segment.name()).bytes(), (int) block.start(), (int) block.end()));
    }

    @Override
    public BlockData blockInMemory(Segment segment, FileIndex index, long offset) {
        return read(segment, index, offset);
    }
}
