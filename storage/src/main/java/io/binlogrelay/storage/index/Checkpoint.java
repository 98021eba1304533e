package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The index of the active file as it was at an fsync, so that start-up need not scan those bytes again. Its file is a
 * journal, to which each checkpoint adds one entry:
 *
 * <pre>
 * "BRC1"  length  count  the blocks filled since the entry before  the growing block, sealed  ending  CRC-32C
 * </pre>
 *
 * The journal is never synced. A crash leaves some whole entries, and each of them is true by itself.
 *
 * @param earlier as in {@link FileIndex}
 * @param last with the CRC of the bytes that it had
 * @param journalBytes where this checkpoint's entry ends
 */
public record Checkpoint(List<Block> earlier, Block last, FileIndex.Ending ending, int journalBytes) {
    private static final int MAGIC = 0x4252_4331;
    private static final int HEADER_BYTES = 8;
    private static final int CRC_BYTES = 4;

    /** The entry for a journal that has the first {@code savedBlocks} of the index's full blocks. */
    public static byte[] entry(FileIndex index, int savedBlocks) throws IOException {
        ByteArrayOutputStream fields = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(fields);
        FileIndex sealed = index.sealed();
        out.writeInt(sealed.earlier().size() - savedBlocks);
        for (int i = savedBlocks; i < sealed.blockCount(); i++) {
            IndexFile.writeBlock(out, sealed.block(i));
        }
        IndexFile.writeEnding(out, sealed.ending());
        ByteBuffer entry = ByteBuffer.allocate(HEADER_BYTES + fields.size() + CRC_BYTES)
                .putInt(MAGIC)
                .putInt(fields.size())
                .put(fields.toByteArray());
        return entry.putInt(Block.crcOf(entry.array(), entry.position())).array();
    }

    /** The newest whole entry that a binlog of that size can hold; null if there is none. */
    public static @Nullable Checkpoint newest(byte[] journal, long binlogBytes) {
        List<Block> blocks = new ArrayList<>();
        Checkpoint newest = null;
        int fullBlocks = 0;
        try {
            for (int at = 0, length; (length = fieldsLength(journal, at)) >= 0; ) {
                DataInputStream in = new DataInputStream(new ByteArrayInputStream(journal, at + HEADER_BYTES, length));
                for (int count = in.readInt(); count > 0; count--) {
                    blocks.add(IndexFile.readBlock(in, endOf(blocks)));
                }
                Block last = IndexFile.readBlock(in, endOf(blocks));
                if (last.end() > binlogBytes) {
                    break;
                }
                at += HEADER_BYTES + length + CRC_BYTES;
                newest = new Checkpoint(List.of(), last, IndexFile.readEnding(in), at);
                fullBlocks = blocks.size();
            }
        } catch (IOException | IllegalArgumentException | MalformedBinlogException expected) {
            // An entry that does not continue those before it ends the journal, like a torn one.
        }
        return newest == null
                ? null
                : new Checkpoint(blocks.subList(0, fullBlocks), newest.last, newest.ending, newest.journalBytes);
    }

    /** @param lastBytes those of {@link #last}, which can grow again */
    public FileIndex reopened(FileHead head, byte[] lastBytes) {
        Block growing = new Block(
                last.start(),
                last.end(),
                last.eventStart(),
                last.eventEnd(),
                last.transactionStart(),
                0,
                last.summary());
        return new FileIndex(head, earlier, gtidsOf(earlier), growing, lastBytes, ending);
    }

    /** By halves, since a union costs as much as its result is large. */
    private static GtidSet gtidsOf(List<Block> blocks) {
        int half = blocks.size() / 2;
        if (half == 0) {
            return blocks.isEmpty() ? GtidSet.EMPTY : blocks.get(0).summary().gtids();
        }
        return gtidsOf(blocks.subList(0, half)).union(gtidsOf(blocks.subList(half, blocks.size())));
    }

    /** Negative unless a whole entry starts there. */
    private static int fieldsLength(byte[] journal, int at) {
        ByteBuffer bytes = ByteBuffer.wrap(journal);
        int room = journal.length - at - HEADER_BYTES - CRC_BYTES;
        int length = room >= 0 && bytes.getInt(at) == MAGIC ? bytes.getInt(at + 4) : -1;
        if (length < 0 || length > room) {
            return -1;
        }
        int crc = Block.crcOf(ByteBuffer.wrap(journal, at, HEADER_BYTES + length));
        return crc == bytes.getInt(at + HEADER_BYTES + length) ? length : -1;
    }

    private static long endOf(List<Block> blocks) {
        return blocks.isEmpty()
                ? Position.FIRST_OFFSET
                : blocks.get(blocks.size() - 1).end();
    }
}
