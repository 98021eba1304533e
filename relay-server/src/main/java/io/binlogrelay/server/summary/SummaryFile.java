package io.binlogrelay.server.summary;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.storage.CacheFile;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import java.io.ByteArrayOutputStream;
import java.nio.BufferUnderflowException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Reads the spans of a {@code .tables.idx} file in turn, and adds more behind the last sound one. Not thread-safe.
 *
 * <pre>
 * entry: "BRT1" | size of the body 4 | body | CRC-32C of all that 4
 * body:  start | end | fingerprint | earliest | latest | unknown | complete | table count | tables
 * table: database | name | the ten numbers of a {@link Tally}
 * </pre>
 *
 * In the body a number takes seven bits a byte, lowest first, and a name is its size and its UTF-8. The fingerprint is made
 * of the index's CRCs of the blocks that the span touches, so an entry is believed only for the bytes it was made from.
 *
 * <p>An entry follows from the binlog's bytes alone. So two writers put the same bytes in the same place, and need no lock.
 */
final class SummaryFile implements AutoCloseable {
    /** It has to change with the layout, and whenever the relay comes to read an event or a statement differently. */
    private static final int MAGIC = 0x4252_5431;

    private static final int HEAD_BYTES = 8;
    private static final int CRC_BYTES = 4;
    private static final int MAX_BODY_BYTES = 16 << 20;

    private final CacheFile file;
    private final FileIndex index;
    private long position;

    /** @param position of an entry, or of the end */
    SummaryFile(CacheFile file, FileIndex index, long position) {
        this.file = file;
        this.index = index;
        this.position = position;
    }

    long position() {
        return position;
    }

    /** The next span; null unless it is sound, starts at that offset and describes the file as it is. */
    @Nullable
    Span next(long start) {
        ByteBuffer head = ByteBuffer.allocate(HEAD_BYTES);
        if (!file.read(position, head.array()) || head.getInt() != MAGIC) {
            return null;
        }
        int bodyBytes = head.getInt();
        if (bodyBytes < 0 || bodyBytes > MAX_BODY_BYTES) {
            return null;
        }
        int crcAt = HEAD_BYTES + bodyBytes;
        byte[] entry = new byte[crcAt + CRC_BYTES];
        if (!file.read(position, entry) || ByteBuffer.wrap(entry).getInt(crcAt) != Block.crcOf(entry, crcAt)) {
            return null;
        }
        try {
            Span span = decode(ByteBuffer.wrap(entry, HEAD_BYTES, bodyBytes), start);
            position += span == null ? 0 : entry.length;
            return span;
        } catch (BufferUnderflowException e) {
            return null;
        }
    }

    /** Whether all blocks up to that offset have their CRC, which the growing one of the active file lacks. */
    boolean canHold(long end) {
        return end <= (index.lastBytes() == null ? index.end() : index.last().start());
    }

    /** Returns false if it could not be saved. */
    boolean add(Span span) {
        byte[] body = encode(span, span.tables(), span.complete());
        if (body.length > MAX_BODY_BYTES) {
            body = encode(span, List.of(), false);
        }
        ByteBuffer entry = ByteBuffer.allocate(HEAD_BYTES + body.length + CRC_BYTES);
        entry.putInt(MAGIC).putInt(body.length).put(body);
        entry.putInt(Block.crcOf(entry.array(), entry.position()));
        position += entry.capacity();
        return file.write(position - entry.capacity(), entry.array());
    }

    @Override
    public void close() {
        file.close();
    }

    private long fingerprint(long start, long end) {
        long print = (start << 32) ^ end;
        for (long offset = start; offset < end; ) {
            Block block = index.blockAt(offset);
            print = print * 0x9e37_79b9_7f4a_7c15L + Integer.toUnsignedLong(block.crc());
            offset = block.end();
        }
        return print;
    }

    private byte[] encode(Span span, List<Span.Entry> tables, boolean complete) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        write(out, span.start(), span.end(), fingerprint(span.start(), span.end()));
        write(out, span.earliestMicros(), span.latestMicros(), span.unknown(), complete ? 1 : 0, tables.size());
        for (Span.Entry entry : tables) {
            write(out, entry.table().database());
            write(out, entry.table().table());
            Tally tally = entry.tally();
            write(out, tally.operations(), tally.transactions(), tally.inserted(), tally.updated(), tally.deleted());
            write(out, tally.bytes(), tally.rowBytes(), tally.mostRows(), tally.mostRowBytes(), tally.largestBytes());
        }
        return out.toByteArray();
    }

    private @Nullable Span decode(ByteBuffer in, long start) {
        long statedStart = number(in);
        long end = number(in);
        if (statedStart != start || end <= start || !canHold(end) || number(in) != fingerprint(start, end)) {
            return null;
        }
        long earliestMicros = number(in);
        long latestMicros = number(in);
        long unknown = number(in);
        boolean complete = number(in) == 1;
        List<Span.Entry> tables = new ArrayList<>();
        for (long count = number(in); count > 0; count--) {
            tables.add(new Span.Entry(new TableName(name(in), name(in)), tally(in)));
        }
        return new Span(start, end, earliestMicros, latestMicros, unknown, complete, tables);
    }

    private static Tally tally(ByteBuffer in) {
        return new Tally(
                (int) number(in),
                number(in),
                number(in),
                number(in),
                number(in),
                number(in),
                number(in),
                number(in),
                number(in),
                number(in));
    }

    private static void write(ByteArrayOutputStream out, long... numbers) {
        for (long number : numbers) {
            long left = number;
            for (; (left & ~0x7fL) != 0; left >>>= 7) {
                out.write((int) left | 0x80);
            }
            out.write((int) left);
        }
    }

    private static void write(ByteArrayOutputStream out, String name) {
        byte[] bytes = name.getBytes(UTF_8);
        write(out, bytes.length);
        out.writeBytes(bytes);
    }

    private static long number(ByteBuffer in) {
        long number = 0;
        for (int shift = 0; ; shift += 7) {
            byte part = in.get();
            number |= (part & 0x7fL) << shift;
            if (part >= 0) {
                return number;
            }
        }
    }

    private static String name(ByteBuffer in) {
        long size = number(in);
        if (size < 0 || size > in.remaining()) {
            throw new BufferUnderflowException();
        }
        String name = new String(in.array(), in.arrayOffset() + in.position(), (int) size, UTF_8);
        in.position(in.position() + (int) size);
        return name;
    }
}
