package io.binlogrelay.storage.index;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.binlog.TransactionTracker;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;

/**
 * Checks a file's bytes as they come, in pieces of any size, and builds its index. Arrival from the source, recovery,
 * index rebuilds and {@code verify} all go through here, so they agree on what a sound file is: lengths, offsets,
 * checksums and the grammar of transactions. It holds three blocks at most, whatever the size of an event.
 *
 * <p>Not thread-safe. After a fault only {@link #index} may be called.
 */
public final class FileScanner {
    /** Gets each block that is full, before anything in a later block is looked at. */
    public interface BlockSink {
        BlockSink DISCARD = (block, bytes) -> {};

        void accept(Block block, byte[] bytes) throws IOException;
    }

    /** The transaction that has begun and not ended. */
    private record Open(long start, TransactionHead head) {}

    /** MySQL's own limit for a path. */
    private static final int MAX_NAME_CHARS = 512;

    private final String file;
    private final BlockSink sink;
    private final TransactionTracker tracker = new TransactionTracker();
    private final CRC32 crc = new CRC32();
    private final byte[] header = new byte[EventView.HEADER_BYTES];

    /** The full blocks. An entry never changes once set, so the indexes that were handed out can share the array. */
    private Block[] blocks = new Block[16];

    private int blockCount;
    private GtidSet blockGtids = GtidSet.EMPTY;
    private @Nullable OpenBlock block;
    private @Nullable FormatDescription description;
    private @Nullable FileHead head;
    private @Nullable Open transaction;

    private int headerBytes;
    private long position = Position.FIRST_OFFSET;
    private long eventStart = Position.FIRST_OFFSET;
    private long eventEnd = Position.FIRST_OFFSET;
    private @Nullable OpenBlock eventBlock;
    private int storedCrc;

    // The state after the last event that left no transaction open.
    private @Nullable OpenBlock wholeBlock;
    private int wholeBlockCount;
    private GtidSet wholeBlockGtids = GtidSet.EMPTY;
    private long wholeEnd;
    private long lastEventStart;
    private long transactionsEnd;
    private long lastMicros;
    private @Nullable String rotatesTo;

    /** Starts after the magic number. */
    public FileScanner(String file, BlockSink sink) {
        this.file = file;
        this.sink = sink;
    }

    /** Goes on from the end of an index that is not sealed. */
    public FileScanner(String file, BlockSink sink, FileIndex from) {
        this(file, sink);
        blockCount = from.earlier().size();
        blocks = from.earlier().toArray(new Block[blockCount + 16]);
        blockGtids = from.earlierGtids();
        block = OpenBlock.reopen(from.last(), requireNonNull(from.lastBytes()));
        head = from.head();
        description = head.description();
        position = from.end();
        eventStart = from.ending().lastEventStart();
        transactionsEnd = from.ending().transactionsEnd();
        lastMicros = from.ending().lastMicros();
        rotatesTo = from.ending().rotatesTo();
        markWhole();
    }

    /** The offset of the next byte to come. */
    public long position() {
        return position + headerBytes;
    }

    /** The end of the last whole transaction, or of a later event outside any. */
    public long wholeEnd() {
        return wholeEnd;
    }

    /** The index up to {@link #wholeEnd}; null until the file's head is complete. */
    public @Nullable FileIndex index() {
        if (head == null || wholeBlock == null) {
            return null;
        }
        return new FileIndex(
                head,
                Arrays.asList(blocks).subList(0, wholeBlockCount),
                wholeBlockGtids,
                wholeBlock.upTo(wholeEnd, 0),
                wholeBlock.bytes,
                new FileIndex.Ending(lastEventStart, transactionsEnd, rotatesTo, lastMicros));
    }

    /** Uses up {@code in}. */
    public void feed(ByteBuffer in) throws IOException {
        try {
            while (in.hasRemaining()) {
                if (position == eventEnd) {
                    readHeader(in);
                } else {
                    readBody(in);
                }
            }
        } catch (MalformedBinlogException e) {
            throw fault(String.valueOf(e.getMessage()));
        }
    }

    /** A fault at the current event, with the open transaction's GTID. */
    public BinlogFault fault(String detail) {
        if (transaction == null) {
            return new BinlogFault(file, eventStart, detail);
        }
        Gtid gtid = transaction.head().gtid();
        return new BinlogFault(
                file,
                eventStart,
                "%s (in transaction %s, which starts at offset %d)"
                        .formatted(detail, gtid == null ? "ANONYMOUS" : gtid, transaction.start()));
    }

    private void readHeader(ByteBuffer in) throws IOException {
        int count = Math.min(in.remaining(), header.length - headerBytes);
        in.get(header, headerBytes, count);
        headerBytes += count;
        if (headerBytes < header.length) {
            return;
        }
        EventView event = EventView.of(header);
        long length = event.length();
        if (length < header.length + crcBytes() || length > EventView.MAX_BYTES) {
            throw fault("an event claims " + length + " bytes");
        }
        if (event.logPos() != (position + length) % Position.WRAP) {
            throw fault("an event of %d bytes claims to end at %d".formatted(length, event.logPos()));
        }
        if (rotatesTo != null) {
            throw fault("an event follows the file's closing Rotate");
        }
        if (head == null && position + length > Block.MAX_BYTES) {
            throw fault("Format_description and Previous_gtids exceed the limit of " + Block.MAX_BYTES + " bytes");
        }
        eventEnd = position + length;
        headerBytes = 0;
        eventBlock = block != null && length <= block.room() ? block : nextBlock();
        System.arraycopy(header, 0, eventBlock.bytes, eventBlock.length, header.length);
        advance(eventBlock, header.length);
    }

    private void readBody(ByteBuffer in) throws IOException {
        OpenBlock into = block != null && block.room() > 0 ? block : nextBlock();
        int count = (int) Math.min(Math.min(in.remaining(), into.room()), eventEnd - position);
        in.get(into.bytes, into.length, count);
        advance(into, count);
    }

    private OpenBlock nextBlock() throws IOException {
        if (block != null) {
            Block full = block.upTo(position, Block.crcOf(block.bytes, block.length));
            sink.accept(full, block.bytes);
            if (blockCount == blocks.length) {
                blocks = Arrays.copyOf(blocks, 2 * blockCount);
            }
            blocks[blockCount++] = full;
            blockGtids = blockGtids.union(full.summary().gtids());
        }
        long transactionStart = transaction == null ? eventStart : transaction.start();
        block = new OpenBlock(position, eventStart, eventEnd, transactionStart, Block.Summary.NONE);
        return block;
    }

    /** Takes in the {@code count} bytes just copied to the end of the block, and checks the event if they end it. */
    private void advance(OpenBlock into, int count) throws IOException {
        int from = into.length;
        into.length += count;
        boolean large = eventEnd - eventStart > Block.MAX_BYTES;
        if (crcBytes() > 0 && large) {
            digest(into.bytes, from, position, count);
        }
        position += count;
        if (position == eventEnd) {
            OpenBlock first = requireNonNull(eventBlock);
            int at = (int) (eventStart - first.start);
            EventView event = new EventView(first.bytes, at, first.length - at);
            if (crcBytes() > 0 && !large) {
                digest(first.bytes, at, eventStart, event.available());
            }
            endEvent(event, into);
        }
    }

    /** Feeds part of the current event to the CRC. The event's last four bytes go to {@code storedCrc} instead. */
    private void digest(byte[] bytes, int from, long fileOffset, int count) {
        int covered = (int) Math.max(0, Math.min(count, eventEnd - 4 - fileOffset));
        crc.update(bytes, from, covered);
        for (int i = covered; i < count; i++) {
            storedCrc = storedCrc >>> 8 | bytes[from + i] << 24;
        }
    }

    private void endEvent(EventView event, OpenBlock last) throws IOException {
        if (crcBytes() > 0 && storedCrc != (int) crc.getValue()) {
            throw fault("an event's checksum does not match its bytes");
        }
        crc.reset();
        if (head == null) {
            readHead(event);
        } else {
            track(event, head.checksum(), last);
        }
        if (transaction == null) {
            markWhole();
        }
        eventStart = position;
    }

    private void readHead(EventView event) throws IOException {
        if (description == null) {
            description = new FormatDescription(event.copy());
            if (!description.intact()) {
                throw fault("the Format_description's checksum does not match its bytes");
            }
        } else if (event.type() == EventType.PREVIOUS_GTIDS) {
            head = new FileHead(description, event.previousGtids(description.checksum()), position);
            transactionsEnd = position;
            lastMicros = description.time().getEpochSecond() * 1_000_000;
        } else {
            throw fault("no Previous_gtids event follows the Format_description; the relay needs MySQL 5.7 or later");
        }
    }

    private void track(EventView event, Checksum checksum, OpenBlock last) throws IOException {
        switch (tracker.accept(event, checksum)) {
            case BEGINS -> transaction = new Open(eventStart, event.transactionHead());
            case ENDS -> {
                TransactionHead ended = requireNonNull(transaction).head();
                last.add(ended);
                lastMicros = ended.commitMicros();
                transactionsEnd = position;
                transaction = null;
            }
            case OUTSIDE -> {
                if (event.type() == EventType.FORMAT_DESCRIPTION || event.type() == EventType.PREVIOUS_GTIDS) {
                    throw fault("a second file head stands inside the file");
                }
                if (event.type() == EventType.ROTATE) {
                    String next = event.rotateTarget(checksum).file();
                    if (next.isEmpty() || next.length() > MAX_NAME_CHARS) {
                        throw fault("a Rotate event names no file");
                    }
                    rotatesTo = next;
                }
            }
            case INSIDE -> {}
        }
    }

    private void markWhole() {
        wholeBlock = block;
        wholeBlockCount = blockCount;
        wholeBlockGtids = blockGtids;
        wholeEnd = position;
        lastEventStart = eventStart;
        eventStart = position;
        eventEnd = position;
    }

    private int crcBytes() {
        return description == null ? 0 : description.checksum().bytes();
    }
}
