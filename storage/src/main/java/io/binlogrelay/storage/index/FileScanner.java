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
 * checksums and the grammar of transactions. It holds three blocks at most, whatever the size of an event; only
 * a Previous_gtids event is gathered whole.
 *
 * <p>Not thread-safe. After a fault only {@link #index} may be called.
 */
public final class FileScanner {
    /** Gets each block that is full, before anything in a later block is looked at. */
    public interface BlockSink {
        BlockSink DISCARD = (block, bytes) -> {};

        void accept(Block block, byte[] bytes) throws IOException;

        /** Also told of each transaction as it ends. */
        default void onTransaction(long start, TransactionHead head) {}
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
    private boolean lacksPreviousGtids;
    private @Nullable Open transaction;

    private int headerBytes;
    private long position = Position.FIRST_OFFSET;
    private long eventStart = Position.FIRST_OFFSET;
    private long eventEnd = Position.FIRST_OFFSET;
    private @Nullable OpenBlock eventBlock;
    private int storedCrc;

    /** The Previous_gtids event while it arrives, if no block can hold it. */
    private @Nullable ByteBuffer largePrevious;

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
        lacksPreviousGtids = !head.hasPreviousGtids();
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

    /** Whether the events so far show what the file's head is. After only a Format_description they do not. */
    public boolean hasHead() {
        return head != null;
    }

    /**
     * The index up to {@link #wholeEnd}; null inside the file's head. After exactly the Format_description it is that of
     * a file that ends there.
     */
    public @Nullable FileIndex index() {
        if (wholeBlock == null || (head == null && position() != wholeEnd)) {
            return null;
        }
        return new FileIndex(
                head != null ? head : headAlone(wholeEnd),
                Arrays.asList(blocks).subList(0, wholeBlockCount),
                wholeBlockGtids,
                wholeBlock.upTo(wholeEnd, 0),
                wholeBlock.bytes,
                new FileIndex.Ending(lastEventStart, transactionsEnd, rotatesTo, lastMicros));
    }

    /** Uses up {@code in}. */
    public void feed(ByteBuffer in) throws IOException {
        feed(in, false);
    }

    /** Takes bytes only until {@link #hasHead}. */
    public void feedHead(ByteBuffer in) throws IOException {
        feed(in, true);
    }

    private void feed(ByteBuffer in, boolean onlyHead) throws IOException {
        try {
            while (in.hasRemaining() && !(onlyHead && hasHead())) {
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

    /** The open transaction, if the bytes so far end with a whole event of it, as after a crash they may; else null. */
    public @Nullable TransactionHead tornByCrash() {
        return transaction != null && position() == eventEnd ? transaction.head() : null;
    }

    /** Whether a server's crash recovery leaves what has come of the open transaction in its file. */
    public boolean mayOutlastRecovery() {
        return tracker.mayOutlastCrash();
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
        if (headerBytes == 0 && in.remaining() >= header.length && in.hasArray()) {
            // Checked in place, so that one copy takes both the header and the body.
            headerBytes = header.length;
            beginEvent(new EventView(in.array(), in.arrayOffset() + in.position(), header.length));
            return;
        }
        int count = Math.min(in.remaining(), header.length - headerBytes);
        in.get(header, headerBytes, count);
        headerBytes += count;
        if (headerBytes == header.length) {
            OpenBlock into = beginEvent(EventView.of(header));
            System.arraycopy(header, 0, into.bytes, into.length, header.length);
            advance(into, header.length);
        }
    }

    /** Checks the header, and returns the block in which the event starts. */
    private OpenBlock beginEvent(EventView event) throws IOException {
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
        if (head == null) {
            expectInHead(event);
        } else if (lacksPreviousGtids) {
            throw fault("an event follows the end of a file that has no Previous_gtids");
        }
        eventEnd = position + length;
        headerBytes = 0;
        eventBlock = block != null && length <= block.room() ? block : nextBlock();
        return eventBlock;
    }

    private void expectInHead(EventView header) throws BinlogFault {
        int type = header.type();
        if (description != null && type != EventType.PREVIOUS_GTIDS && type != EventType.STOP) {
            throw fault(ForeignFile.withoutPreviousGtids(EventView.of(description.asStored()), type));
        }
        if (header.length() <= Block.MAX_BYTES) {
            return;
        }
        if (description == null) {
            throw fault("the file's first event claims " + header.length() + " bytes");
        }
        long setBytes = header.length() - EventView.HEADER_BYTES - crcBytes();
        if (setBytes > GtidSet.MAX_ENCODED_BYTES) {
            throw new BinlogFault(
                    file,
                    eventStart,
                    ("its Previous_gtids has %d bytes, and the relay's limit is %d, or 100,000 server uuids."
                                    + " A history that long can only be replicated directly")
                            .formatted(setBytes, GtidSet.MAX_ENCODED_BYTES),
                    true);
        }
        largePrevious = ByteBuffer.allocate((int) header.length());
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
        if (largePrevious != null) {
            largePrevious.put(into.bytes, from, count);
        }
        position += count;
        if (position == eventEnd) {
            OpenBlock first = requireNonNull(eventBlock);
            int at = (int) (eventStart - first.start);
            EventView event = new EventView(first.bytes, at, first.length - at);
            if (crcBytes() > 0 && !large) {
                crc.update(first.bytes, at, event.available() - 4);
                storedCrc = (int) event.u32(event.available() - 4);
            }
            endEvent(event, into);
        }
    }

    /** Feeds part of a large event to the CRC. The event's last four bytes go to {@code storedCrc} instead. */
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
            readHead(largePrevious == null ? event : EventView.of(largePrevious.array()));
            largePrevious = null;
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
            String foreign = ForeignFile.startingWith(event);
            if (foreign != null) {
                throw fault(foreign);
            }
            description = new FormatDescription(event.copy());
            if (!description.intact()) {
                throw fault("the Format_description's checksum does not match its bytes");
            }
            transactionsEnd = position;
            lastMicros = description.time().getEpochSecond() * 1_000_000;
        } else if (event.type() == EventType.PREVIOUS_GTIDS) {
            head = new FileHead(description, event.previousGtids(description.checksum()), position);
            transactionsEnd = position;
        } else {
            // A Stop event: the server gave up while it started.
            head = headAlone(eventStart);
            lacksPreviousGtids = true;
        }
    }

    private FileHead headAlone(long descriptionEnd) {
        return new FileHead(requireNonNull(description), GtidSet.EMPTY, descriptionEnd);
    }

    private void track(EventView event, Checksum checksum, OpenBlock last) throws IOException {
        switch (tracker.accept(event, checksum)) {
            case BEGINS -> transaction = new Open(eventStart, event.transactionHead());
            case ENDS -> {
                TransactionHead ended = requireNonNull(transaction).head();
                last.add(ended);
                sink.onTransaction(transaction.start(), ended);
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
