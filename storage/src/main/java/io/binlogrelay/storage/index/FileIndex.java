package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What is known of one file up to its last whole transaction. Immutable: a growing file gets a new index each time.
 *
 * @param earlier every block before the last
 * @param earlierGtids the GTIDs of those blocks
 * @param lastBytes the last block's bytes while it can still grow, else null; valid up to its length
 */
public record FileIndex(
        FileHead head,
        List<Block> earlier,
        GtidSet earlierGtids,
        Block last,
        byte @Nullable [] lastBytes,
        Ending ending) {

    /**
     * @param transactionsEnd after the last transaction; the head's end if there is none
     * @param rotatesTo the name in the closing Rotate event, if the file has one
     * @param lastMicros the last transaction's commit time; the file's own time if there is none
     */
    public record Ending(
            long lastEventStart,
            long transactionsEnd,
            @Nullable String rotatesTo,
            long lastMicros) {
        public Instant lastCommit() {
            return Instant.ofEpochMilli(lastMicros / 1000);
        }
    }

    public long end() {
        return last.end();
    }

    /** Where the bytes start by which a source is proved: the last event that a dump can be asked to start at. */
    public long proofStart() {
        long lastEvent = ending.lastEventStart();
        return lastEvent < Position.WRAP
                ? lastEvent
                : blockAt(Position.WRAP - 1).eventStart();
    }

    /** The GTIDs in this file. */
    public GtidSet gtids() {
        return earlierGtids.union(last.summary().gtids());
    }

    /** The GTIDs in this file and in all that the server wrote before it. */
    public GtidSet logged() {
        return head.previousGtids().union(gtids());
    }

    /** Whether it has only a Format_description, as a source's failed start leaves it. Start-up drops such a newest file. */
    public boolean isLoneDescription() {
        return !head.hasPreviousGtids() && end() <= head.end();
    }

    /** This index for a file before which the server also logged those GTIDs. */
    public FileIndex after(GtidSet omitted) {
        return head.previousGtids().containsAll(omitted)
                ? this
                : withHead(new FileHead(head.description(), head.previousGtids().union(omitted), head.end()));
    }

    public FileIndex withHead(FileHead newHead) {
        return new FileIndex(newHead, earlier, earlierGtids, last, lastBytes, ending);
    }

    /** About how much memory the GTID sets hold. With many server uuids, that is most of an index. */
    public long heapBytesOfGtids() {
        long bytes = head.previousGtids().heapBytes() + earlierGtids.heapBytes();
        for (int i = 0; i < blockCount(); i++) {
            bytes += block(i).summary().gtids().heapBytes();
        }
        return bytes;
    }

    public int blockCount() {
        return earlier.size() + 1;
    }

    public Block block(int number) {
        return number == earlier.size() ? last : earlier.get(number);
    }

    /** The block that holds the byte at {@code offset}, which is below {@link #end}. */
    public Block blockAt(long offset) {
        int low = offset >= last.start() ? earlier.size() : 0;
        int high = earlier.size();
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (earlier.get(middle).end() <= offset) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return block(low);
    }

    /** Whether the transaction that starts there is still open at the start of the block that lies so far into it. */
    public boolean goesOnFor(long transactionStart, int bytes) {
        long further = transactionStart + bytes;
        return further < end() && blockAt(further).transactionStart() == transactionStart;
    }

    /** This index for a file that will not grow: the last block gets a CRC, and is read from disk like the others. */
    public FileIndex sealed() {
        if (lastBytes == null) {
            return this;
        }
        Block closed = new Block(
                last.start(),
                last.end(),
                last.eventStart(),
                last.eventEnd(),
                last.transactionStart(),
                Block.crcOf(lastBytes, last.length()),
                last.summary());
        return new FileIndex(head, earlier, earlierGtids, closed, null, ending);
    }
}
