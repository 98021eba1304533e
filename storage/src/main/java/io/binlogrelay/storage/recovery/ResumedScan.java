package io.binlogrelay.storage.recovery;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.Checkpoint;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.local.DataFolder;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * A scan of the newest file that began at its {@link Checkpoint}.
 *
 * <p>Of the bytes before that it reads the head, the last block, and those by which the source is proved. They must
 * match the checkpoint's CRCs, which shows that it is this file's, and that the relay can resume. The other blocks are
 * left to {@link SkippedBlocks}.
 */
record ResumedScan(Checkpoint checkpoint, FileScan scan) {
    /** Null at any doubt. The scan of the whole file then finds out what is wrong, and knows what to do about it. */
    static @Nullable ResumedScan of(Disk disk, Path binlog, String name) {
        try {
            byte[] journal = disk.readAll(DataFolder.checkpointOf(binlog));
            Checkpoint checkpoint = journal == null ? null : Checkpoint.newest(journal, disk.size(binlog));
            if (checkpoint == null) {
                return null;
            }
            try (Disk.File file = disk.openToRead(binlog)) {
                FileIndex saved = checkpoint.reopened(head(file, name, checkpoint), read(file, checkpoint.last()));
                FileScan scan = FileScan.after(saved, disk, binlog, name);
                long offset = requireNonNull(scan.index()).proofStart();
                while (offset < saved.last().start()) {
                    Block block = saved.blockAt(offset);
                    read(file, block);
                    offset = block.end();
                }
                BinlogFault fault = scan.fault();
                return fault != null && ReadFaults.includes(fault) ? null : new ResumedScan(checkpoint, scan);
            }
        } catch (IOException e) {
            return null;
        }
    }

    private static FileHead head(Disk.File file, String name, Checkpoint checkpoint) throws IOException {
        byte[] magic = FileScan.withMagic(new byte[0], 0);
        byte[] found = new byte[magic.length];
        if (file.read(0, found, 0, found.length) == found.length && Arrays.equals(found, magic)) {
            FileScanner scanner = new FileScanner(name, FileScanner.BlockSink.DISCARD);
            for (Block block : checkpoint.earlier()) {
                scanner.feedHead(ByteBuffer.wrap(read(file, block)));
                if (scanner.hasHead()) {
                    return requireNonNull(scanner.index()).head();
                }
            }
        }
        throw new IOException("no head before the checkpoint's last block");
    }

    private static byte[] read(Disk.File file, Block block) throws IOException {
        byte[] bytes = new byte[block.length()];
        int count = file.read(block.start(), bytes, 0, bytes.length);
        if (count < bytes.length || Block.crcOf(bytes, count) != block.crc()) {
            throw new IOException("the file does not match its checkpoint");
        }
        return bytes;
    }
}
