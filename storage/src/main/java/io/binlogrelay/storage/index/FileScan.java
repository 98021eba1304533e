package io.binlogrelay.storage.index;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.UnreadableException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/**
 * The outcome of reading a whole file from disk.
 *
 * @param index of the sound part; null if not even the head is sound
 * @param fault why the sound part ends before the file does
 * @param torn whether the only fault is that the file stops inside an event, a transaction or its head
 */
public record FileScan(@Nullable FileIndex index, @Nullable BinlogFault fault, boolean torn) {
    /** The unit in which a disk fails to read. */
    public static final int PAGE_BYTES = 4096;

    private static final byte[] MAGIC = {(byte) 0xfe, 'b', 'i', 'n'};

    /** The start of a file whose first events are the given bytes. */
    public static byte[] withMagic(byte[] events, int length) {
        return ByteBuffer.allocate(MAGIC.length + length)
                .put(MAGIC)
                .put(events, 0, length)
                .array();
    }

    /** @param progress gets the size of each piece read */
    public static FileScan of(Disk disk, Path path, String name, LongConsumer progress) throws IOException {
        return of(disk, path, name, progress, FileScanner.BlockSink.DISCARD);
    }

    public static FileScan of(Disk disk, Path path, String name, LongConsumer progress, FileScanner.BlockSink sink)
            throws IOException {
        return scan(new FileScanner(name, sink), disk, path, name, progress, Long.MAX_VALUE);
    }

    /** Scans only what follows an index that is not sealed. */
    public static FileScan after(FileIndex known, Disk disk, Path path, String name) throws IOException {
        FileScanner scanner = new FileScanner(name, FileScanner.BlockSink.DISCARD, known);
        return scan(scanner, disk, path, name, count -> {}, Long.MAX_VALUE);
    }

    /** Scans up to a fault that the bytes themselves may not show. An earlier fault takes its place. */
    public static FileScan upTo(BinlogFault known, Disk disk, Path path, String name) throws IOException {
        FileScanner scanner = new FileScanner(name, FileScanner.BlockSink.DISCARD);
        FileScan scan = scan(scanner, disk, path, name, count -> {}, known.offset());
        return scan.fault == null || scan.torn ? new FileScan(scan.index, known, false) : scan;
    }

    private static FileScan scan(
            FileScanner scanner, Disk disk, Path path, String name, LongConsumer progress, long end)
            throws IOException {
        try (Disk.File file = UnreadableException.check(path, () -> disk.openToRead(path))) {
            byte[] buffer = new byte[Block.MAX_BYTES];
            int count = UnreadableException.check(path, () -> file.read(0, buffer, 0, MAGIC.length));
            progress.accept(count);
            if (!Arrays.equals(buffer, 0, count, MAGIC, 0, count)) {
                throw new BinlogFault(name, 0, "not a binlog file, or an encrypted one: the magic number is wrong");
            }
            while (scanner.position() < end && (count = readSound(file, path, scanner.position(), buffer)) > 0) {
                scanner.feed(ByteBuffer.wrap(buffer, 0, (int) Math.min(count, end - scanner.position())));
                progress.accept(count);
            }
        } catch (BinlogFault fault) {
            return new FileScan(scanner.index(), fault, false);
        } catch (UnreadableException e) {
            return new FileScan(scanner.index(), ReadFaults.of(name, scanner.position(), e), false);
        }
        FileIndex index = scanner.index();
        return index != null && index.end() == scanner.position()
                ? new FileScan(index, null, false)
                : new FileScan(index, scanner.fault("the file ends in the middle of an event or transaction"), true);
    }

    /** One bad sector fails a read of any size, so what lies before it is then read a page at a time. */
    private static int readSound(Disk.File file, Path path, long offset, byte[] into) throws IOException {
        try {
            return UnreadableException.check(path, () -> file.read(offset, into, 0, into.length));
        } catch (UnreadableException e) {
            int count = 0;
            while (count < into.length) {
                int done = count;
                int wanted = (int) Math.min(into.length - done, PAGE_BYTES - (offset + done) % PAGE_BYTES);
                try {
                    count += UnreadableException.check(path, () -> file.read(offset + done, into, done, wanted));
                } catch (UnreadableException atPage) {
                    if (done == 0) {
                        throw atPage;
                    }
                }
                if (count < done + wanted) {
                    break;
                }
            }
            return count;
        }
    }
}
