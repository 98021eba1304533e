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
        FileScanner scanner = new FileScanner(name, sink);
        try (Disk.File file = UnreadableException.check(path, () -> disk.openToRead(path))) {
            byte[] buffer = new byte[Block.MAX_BYTES];
            int count = UnreadableException.check(path, () -> file.read(0, buffer, 0, MAGIC.length));
            progress.accept(count);
            if (!Arrays.equals(buffer, 0, count, MAGIC, 0, count)) {
                throw new BinlogFault(name, 0, "not a binlog file, or an encrypted one: the magic number is wrong");
            }
            while ((count = UnreadableException.check(
                            path, () -> file.read(scanner.position(), buffer, 0, buffer.length)))
                    > 0) {
                scanner.feed(ByteBuffer.wrap(buffer, 0, count));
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
}
