package io.binlogrelay.storage.testing;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Fills a store from a model log, in the order that the writer's contract asks for. */
public final class ModelMirror implements Closeable {
    public static final Path DIR = Path.of("/data");

    private final Disk disk;
    private final Path dir;
    private final Map<String, Long> acknowledged = new HashMap<>();
    private BinlogStore store;

    private int skipped;

    public ModelMirror(Disk disk) {
        this(disk, DIR);
    }

    public ModelMirror(Disk disk, Path dir) {
        this.disk = disk;
        this.dir = dir;
    }

    /** Where a file of the first generation lies in {@link #DIR}. */
    public static Path path(String name) {
        return DIR.resolve("0001").resolve(name);
    }

    /** Opens it if need be. */
    public BinlogStore store() throws IOException {
        if (store == null) {
            store = BinlogStore.open(disk, dir);
        }
        return store;
    }

    public StoreView view() throws IOException {
        return store().view();
    }

    public Segment segment(String servedName) throws IOException {
        return requireNonNull(view().find(servedName), servedName);
    }

    /** The ends that the writer has called durable, by served name. */
    public Map<String, Long> acknowledged() {
        return acknowledged;
    }

    /** Forgets the open store without closing it, as a killed process does. */
    public void abandon() {
        store = null;
    }

    @Override
    public void close() throws IOException {
        if (store != null) {
            store.close();
        }
        store = null;
    }

    /** Each further generation leaves that many numbers out, as a child relay's may. */
    public ModelMirror skipping(int numbers) {
        skipped = numbers;
        return this;
    }

    /** Repairs what is damaged and copies what is new. Another server's log begins a generation. */
    public ModelMirror follow(ModelLog log) throws IOException {
        StoreWriter writer = store().writer();
        writer.settle();
        Generation current = view().current();
        ModelFile file;
        if (current == null || !current.manifest().uuid().equals(log.uuid())) {
            file = beginGeneration(log);
            copy(file, 4);
        } else {
            acknowledge();
            repairAll(log);
            file = log.newestFile(view().active().name());
            copy(file, (int) view().active().size());
        }
        while ((file = log.after(file)) != null) {
            writer.beginFile(file.name(), true);
            copy(file, 4);
        }
        return this;
    }

    /** Every byte of the file as readers get it. */
    public byte[] read(Segment segment) throws IOException {
        return read(store(), segment);
    }

    public static byte[] read(BinlogStore store, Segment segment) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        bytes.write(new byte[] {(byte) 0xfe, 'b', 'i', 'n'});
        FileIndex index = store.reader().index(segment);
        while (segment.next() == null ? bytes.size() < index.end() : !segment.endsAt(bytes.size())) {
            BlockData data = store.reader().read(segment, index, bytes.size());
            bytes.write(data.bytes(), 0, data.block().length());
        }
        return bytes.toByteArray();
    }

    public void repair(Segment segment, ModelFile file, @Nullable ModelFile next) throws IOException {
        try (Repair repair = store().repairs().begin(segment)) {
            for (byte[] event : file.events().values()) {
                if (!repair.hasAllBytes()) {
                    repair.append(ByteBuffer.wrap(event));
                }
            }
            repair.install(next == null ? null : next.name());
        }
        store.writer().settle();
    }

    private void repairAll(ModelLog log) throws IOException {
        for (Segment segment = view().segments(view().current()).get(0); segment != null; segment = segment.next()) {
            if (segment.damage() != null) {
                ModelFile file = log.file(segment.name());
                repair(segment, file, log.after(file));
            }
        }
    }

    private ModelFile beginGeneration(ModelLog log) throws IOException {
        StoreView view = view();
        int number = view.isEmpty() ? 1 : view.current().number() + 1 + skipped;
        GtidSet has = view.executed();
        ModelFile first = view.isEmpty()
                ? log.files().get(0)
                : log.files().stream()
                        .filter(file -> has.containsAll(file.previous()))
                        .reduce((a, b) -> b)
                        .orElseThrow();
        Manifest.Handover handover = view.isEmpty() ? null : view.handoverTo(number, true);
        store.writer()
                .beginGeneration(
                        number,
                        new Manifest(log.uuid(), log.serverId(), "8.4.2", GtidSet.EMPTY, handover),
                        Map.of("gtid_mode", "ON"),
                        first.name());
        return first;
    }

    private void copy(ModelFile file, int from) throws IOException {
        int count = 0;
        for (byte[] event : file.events().tailMap(from).values()) {
            store.writer().append(ByteBuffer.wrap(event));
            store.writer().publish();
            if (++count % 9 == 0) {
                acknowledge();
            }
        }
    }

    private void acknowledge() throws IOException {
        acknowledged.merge(view().active().servedName(), store.writer().sync().offset(), Math::max);
    }
}
