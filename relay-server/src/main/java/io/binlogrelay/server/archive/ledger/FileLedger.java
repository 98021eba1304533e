package io.binlogrelay.server.archive.ledger;

import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.Closeable;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * The file {@code archive/ledger}: a {@link LedgerEntry} and a record for each closed file, of which a later one replaces an
 * earlier. Each is its length, a CRC-32C, the entry and the {@link RecordBytes}. Reading ends at the first that is not sound.
 *
 * <p>Thread-safe. {@link #find} never waits; the other methods wait for the disk.
 */
public final class FileLedger implements Closeable {
    private static final int MAGIC = 0x4252_4c32;
    private static final int HEAD_BYTES = 8;
    private static final int MAX_ENTRY_BYTES = 64 << 20;
    private static final int BUFFER_BYTES = 1 << 20;

    /** Fewer outdated entries are not worth a new file. */
    private static final int MIN_OUTDATED = 1000;

    private record Key(int generation, String file) {}

    /** @param bytes the entry with its head, if that could not be written; then {@code offset} means nothing */
    private record Kept(LedgerEntry entry, long offset, int length, byte @Nullable [] bytes) {}

    private final Disk disk;
    private final Path path;
    private final boolean writable;
    private final Map<Key, Kept> entries = new ConcurrentHashMap<>();
    private Disk.@Nullable File file;
    private @Nullable LedgerEntry last;
    private long end;
    private int written;

    /** @param writable false for a command, which keeps what it adds in memory */
    FileLedger(Disk disk, Path path, boolean writable) {
        this.disk = disk;
        this.path = path;
        this.writable = writable;
    }

    public @Nullable LedgerEntry find(Segment segment) {
        return find(segment.generation().number(), segment.name());
    }

    public @Nullable LedgerEntry find(int generation, String name) {
        Kept kept = entries.get(new Key(generation, name));
        return kept == null ? null : kept.entry();
    }

    /** Whether the file is closed, and has a record of its size. Never waits. */
    public boolean hasRecord(Segment segment) {
        LedgerEntry entry = find(segment);
        return entry != null
                && entry.isRecorded()
                && (segment.endsAt(entry.size()) || (segment.size() == 0 && segment.place() == Place.MISSING));
    }

    /** Null if the file has none, or if the disk has spoilt it; it then has none from now on. */
    public @Nullable FileRecord record(Segment segment) throws IOException {
        return record(segment.generation().number(), segment.name());
    }

    public synchronized @Nullable FileRecord record(int generation, String name) throws IOException {
        Key key = new Key(generation, name);
        Kept kept = entries.get(key);
        if (kept == null || !kept.entry().isRecorded()) {
            return null;
        }
        byte[] bytes = bytesOf(kept);
        FileRecord record = null;
        if (isSound(bytes, 0, bytes.length)) {
            DataInputStream in = new DataInputStream(new ByteArrayInputStream(bytes, HEAD_BYTES, bytes.length));
            LedgerEntry.readFrom(in);
            record = RecordBytes.read(in);
        }
        if (record == null) {
            entries.remove(key);
        }
        return record;
    }

    public void put(int generation, FileRecord record) throws IOException {
        putAll(generation, List.of(record));
    }

    /** With one write for many records. */
    public void putAll(int generation, List<FileRecord> records) throws IOException {
        Batch batch = new Batch();
        for (FileRecord record : records) {
            if (batch.bytes.size() >= BUFFER_BYTES) {
                append(batch);
                batch = new Batch();
            }
            batch.add(LedgerEntry.of(generation, record), record);
        }
        append(batch);
    }

    /** Notes the size and the link of a closed file, and that it has no record, or no longer. */
    public void putGap(Segment segment) throws IOException {
        Batch batch = new Batch();
        batch.add(LedgerEntry.ofGap(segment), null);
        append(batch);
    }

    public synchronized void sync() throws IOException {
        if (writable && file != null) {
            file.sync();
        }
    }

    /** Forgets the files that the view no longer lists, and makes the file smaller once that is worth it. */
    public synchronized void keepOnly(Supplier<StoreView> store) throws IOException {
        StoreView view = store.get();
        entries.keySet().removeIf(key -> {
            Generation generation = view.generation(key.generation());
            return generation == null || view.find(generation.servedName(key.file())) == null;
        });
        if (writable && written > 2L * entries.size() + MIN_OUTDATED) {
            compact();
        }
    }

    synchronized void clear() throws IOException {
        close();
        entries.clear();
        end = 0;
        written = 0;
        if (writable) {
            disk.delete(path);
        }
    }

    /** A file that is missing or unreadable counts as ending there. */
    synchronized void load() throws IOException {
        try {
            long size = disk.size(path);
            byte[] buffer = new byte[BUFFER_BYTES];
            if (size < Integer.BYTES
                    || opened().read(0, buffer, 0, Integer.BYTES) < Integer.BYTES
                    || ByteBuffer.wrap(buffer).getInt() != MAGIC) {
                return;
            }
            end = Integer.BYTES;
            for (int wanted = HEAD_BYTES; end + wanted <= size && wanted <= MAX_ENTRY_BYTES; ) {
                buffer = wanted > buffer.length ? new byte[wanted] : buffer;
                int count = opened().read(end, buffer, 0, buffer.length);
                wanted = count < wanted ? Integer.MAX_VALUE : loadFrom(buffer, count);
            }
        } catch (IOException e) {
            // The files that it would have listed are gaps until the bucket has been asked for their records.
            close();
        }
    }

    /** Returns how many bytes the next entry needs; the largest number if it is not sound. */
    private int loadFrom(byte[] buffer, int count) throws IOException {
        for (int at = 0; ; ) {
            int length = count - at < HEAD_BYTES
                    ? HEAD_BYTES
                    : ByteBuffer.wrap(buffer).getInt(at);
            if (length < HEAD_BYTES || (length <= count - at && !isSound(buffer, at, length))) {
                return Integer.MAX_VALUE;
            }
            if (length > count - at) {
                return length;
            }
            keep(
                    LedgerEntry.readFrom(
                            new DataInputStream(new ByteArrayInputStream(buffer, at + HEAD_BYTES, length))),
                    length,
                    null);
            at += length;
        }
    }

    @Override
    public synchronized void close() throws IOException {
        Disk.File open = file;
        file = null;
        if (open != null) {
            open.close();
        }
    }

    private synchronized void append(Batch batch) {
        byte[] bytes = batch.bytes.toByteArray();
        int at = 0;
        for (int length : batch.lengths) {
            ByteBuffer.wrap(bytes, at, length).putInt(length).putInt(crcOf(bytes, at, length));
            at += length;
        }
        boolean onDisk = writable && bytes.length > 0 && tryWrite(bytes);
        at = 0;
        for (int i = 0; i < batch.entries.size(); i++) {
            int length = batch.lengths.get(i);
            keep(batch.entries.get(i), length, onDisk ? null : Arrays.copyOfRange(bytes, at, at + length));
            at += length;
        }
    }

    private boolean tryWrite(byte[] bytes) {
        try {
            if (file == null || end == 0) {
                begin();
            }
            opened().write(end, bytes, 0, bytes.length);
            return true;
        } catch (IOException e) {
            // A full disk is freed by removing archived files, so the archive must go on. A restart asks the bucket.
            return false;
        }
    }

    private void begin() throws IOException {
        disk.createFolder(path.resolveSibling(""));
        if (end == 0) {
            opened().truncate(0);
            opened().write(0, ByteBuffer.allocate(Integer.BYTES).putInt(MAGIC).array(), 0, Integer.BYTES);
            disk.syncFolder(path.resolveSibling(""));
            end = Integer.BYTES;
        }
    }

    private void keep(LedgerEntry entry, int length, byte @Nullable [] unwritten) {
        LedgerEntry shared = entry.sharingWith(last);
        last = shared;
        entries.put(new Key(shared.generation(), shared.file()), new Kept(shared, end, length, unwritten));
        if (unwritten == null) {
            end += length;
            written++;
        }
    }

    private void compact() throws IOException {
        Path temporary = path.resolveSibling(path.getFileName() + ".tmp");
        Map<Key, Kept> moved = new HashMap<>();
        long offset = Integer.BYTES;
        try (Disk.File out = disk.openToWrite(temporary)) {
            out.truncate(0);
            out.write(0, ByteBuffer.allocate(Integer.BYTES).putInt(MAGIC).array(), 0, Integer.BYTES);
            for (Kept kept : entries.values().stream()
                    .sorted(Comparator.comparingLong(Kept::offset))
                    .toList()) {
                out.write(offset, bytesOf(kept), 0, kept.length());
                moved.put(
                        new Key(kept.entry().generation(), kept.entry().file()),
                        new Kept(kept.entry(), offset, kept.length(), null));
                offset += kept.length();
            }
            out.sync();
        }
        close();
        disk.rename(temporary, path);
        entries.putAll(moved);
        end = offset;
        written = moved.size();
        disk.syncFolder(path.resolveSibling(""));
    }

    private byte[] bytesOf(Kept kept) throws IOException {
        byte[] bytes = kept.bytes();
        if (bytes == null) {
            bytes = new byte[kept.length()];
            opened().read(kept.offset(), bytes, 0, bytes.length);
        }
        return bytes;
    }

    private Disk.File opened() throws IOException {
        file = file != null ? file : writable ? disk.openToWrite(path) : disk.openToRead(path);
        return file;
    }

    private static boolean isSound(byte[] bytes, int at, int length) {
        return length > HEAD_BYTES && ByteBuffer.wrap(bytes).getInt(at + Integer.BYTES) == crcOf(bytes, at, length);
    }

    private static int crcOf(byte[] bytes, int at, int length) {
        return Block.crcOf(ByteBuffer.wrap(bytes, at + HEAD_BYTES, length - HEAD_BYTES));
    }

    /** Entries as they will lie in the file, with room for each one's head. */
    private static final class Batch {
        final ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        final List<LedgerEntry> entries = new ArrayList<>();
        final List<Integer> lengths = new ArrayList<>();
        private final DataOutputStream out = new DataOutputStream(bytes);

        void add(LedgerEntry entry, @Nullable FileRecord record) throws IOException {
            int start = bytes.size();
            out.write(new byte[HEAD_BYTES]);
            entry.writeTo(out);
            if (record != null) {
                RecordBytes.write(record, out);
            }
            entries.add(entry);
            lengths.add(bytes.size() - start);
        }
    }
}
