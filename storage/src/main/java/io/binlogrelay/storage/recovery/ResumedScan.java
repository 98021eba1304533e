package io.binlogrelay.storage.recovery;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Checksum;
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
    /** A block differs from the checkpoint's in a file whose head matches, and no event checksum can say which is right. */
    static final class Changed extends IOException {
        private final Block block;

        Changed(Block block) {
            super(mismatch(block));
            this.block = block;
        }

        Block block() {
            return block;
        }
    }

    /**
     * Null if the file has no checkpoint.
     *
     * @throws IOException at any doubt, with the cause for the operator. A scan from the file's start then finds out more
     */
    static @Nullable ResumedScan of(Disk disk, Path binlog, String name) throws IOException {
        byte[] journal = disk.readAll(DataFolder.checkpointOf(binlog));
        if (journal == null) {
            return null;
        }
        Checkpoint checkpoint = Checkpoint.newest(journal, disk.size(binlog));
        if (checkpoint == null) {
            throw new IOException("it has no whole entry that fits the file");
        }
        try (Disk.File file = disk.openToRead(binlog)) {
            FileHead head = head(file, name, checkpoint);
            FileIndex saved = checkpoint.reopened(head, readBehind(head, file, checkpoint.last()));
            FileScan scan = FileScan.after(saved, disk, binlog, name);
            long offset = requireNonNull(scan.index()).proofStart();
            while (offset < saved.last().start()) {
                Block block = saved.blockAt(offset);
                readBehind(head, file, block);
                offset = block.end();
            }
            BinlogFault fault = scan.fault();
            if (fault != null && ReadFaults.includes(fault)) {
                throw fault;
            }
            return new ResumedScan(checkpoint, scan);
        }
    }

    private static FileHead head(Disk.File file, String name, Checkpoint checkpoint) throws IOException {
        byte[] magic = FileScan.withMagic(new byte[0], 0);
        byte[] found = new byte[magic.length];
        if (file.read(0, found, 0, found.length) == found.length && Arrays.equals(found, magic)) {
            FileScanner scanner = new FileScanner(name, FileScanner.BlockSink.DISCARD);
            for (Block block : checkpoint.earlier()) {
                byte[] bytes = block.readFrom(file);
                if (bytes == null) {
                    // No sign of damage by itself: a sound copy from elsewhere may differ in its Format_description.
                    throw new IOException(mismatch(block));
                }
                scanner.feedHead(ByteBuffer.wrap(bytes));
                if (scanner.hasHead()) {
                    return requireNonNull(scanner.index()).head();
                }
            }
        }
        throw new IOException("the file has no head before the checkpoint's last block");
    }

    private static byte[] readBehind(FileHead head, Disk.File file, Block block) throws IOException {
        byte[] bytes = block.readFrom(file);
        if (bytes == null) {
            throw head.checksum() == Checksum.NONE ? new Changed(block) : new IOException(mismatch(block));
        }
        return bytes;
    }

    private static String mismatch(Block block) {
        return "the bytes from offset %d to %d have changed since it was written".formatted(block.start(), block.end());
    }
}
