package io.binlogrelay.server.undo;

import static java.nio.file.StandardOpenOption.CREATE_NEW;
import static java.nio.file.StandardOpenOption.READ;
import static java.nio.file.StandardOpenOption.WRITE;

import io.binlogrelay.protocol.binlog.CountedBytes;
import io.binlogrelay.protocol.binlog.row.RowOperation;
import java.io.BufferedOutputStream;
import java.io.Closeable;
import java.io.DataOutputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;

/**
 * A transaction's rows in a scratch file, written first to last and read back last to first. A binlog can only be read
 * forwards, and a compressed transaction only from its start.
 *
 * <pre>row: first image | second image, in an update | their two sizes 4, 4 | shape 4 | whether it began its event 1</pre>
 */
final class RowSpool implements Closeable {
    private static final int TRAILER_BYTES = 13;
    private static final int WINDOW_BYTES = 1 << 20;
    private static final int MAX_SHAPE_BYTES = 64 << 20;

    /**
     * What the rows of one event have in common.
     *
     * @param tableMap the body of the Table_map event
     * @param flags of the rows event
     */
    record Shape(ByteBuffer tableMap, int columns, RowOperation operation, int flags) {}

    /** @param start of its first image in the file, and so the end of the row before */
    record Row(long start, int firstBytes, int secondBytes, Shape shape, boolean beganEvent) {}

    private final FileChannel file;
    private final CountingOutput out;
    private final List<Shape> shapes = new ArrayList<>();
    private final Map<Shape, Integer> shapeNumbers = new HashMap<>();
    private final ByteBuffer window = ByteBuffer.allocate(WINDOW_BYTES).limit(0);
    private long windowStart;
    private long shapeBytes;
    private long sizeBytes;

    RowSpool(Path path) throws IOException {
        file = FileChannel.open(path, CREATE_NEW, READ, WRITE);
        out = new CountingOutput(new BufferedOutputStream(Channels.newOutputStream(file), 1 << 16));
    }

    /** Where the images of the next row go. */
    OutputStream images() {
        return out;
    }

    /** Ends an image, and returns its size. */
    int endImage() {
        int bytes = out.takeCount();
        sizeBytes += bytes;
        return bytes;
    }

    void endRow(int firstBytes, int secondBytes, int shape, boolean beganEvent) throws IOException {
        out.writeInt(firstBytes);
        out.writeInt(secondBytes);
        out.writeInt(shape);
        out.writeBoolean(beganEvent);
        sizeBytes += out.takeCount();
    }

    int numberOf(Shape shape) throws UndoRefused {
        Integer known = shapeNumbers.putIfAbsent(shape, shapes.size());
        if (known != null) {
            return known;
        }
        shapeBytes += shape.tableMap().capacity();
        if (shapeBytes > MAX_SHAPE_BYTES) {
            throw new UndoRefused(
                    "The transaction's tables take over 64 MiB to describe. Undo some at a time, with --table");
        }
        shapes.add(shape);
        return shapes.size() - 1;
    }

    /** Ends the writing, and returns the end of the last row. */
    long finish() throws IOException {
        out.flush();
        return sizeBytes;
    }

    Row rowEndingAt(long end) throws IOException {
        ByteBuffer trailer =
                ByteBuffer.wrap(bytes(end - TRAILER_BYTES, TRAILER_BYTES).readNBytes(TRAILER_BYTES));
        int first = trailer.getInt();
        int second = trailer.getInt();
        return new Row(
                end - TRAILER_BYTES - first - second, first, second, shapes.get(trailer.getInt()), trailer.get() != 0);
    }

    InputStream bytes(long from, int count) {
        return new CountedBytes(count) {
            @Override
            protected int fill(byte[] into, int at, int wanted) throws IOException {
                long offset = from + count - left();
                if (offset < windowStart || offset >= windowStart + window.limit()) {
                    // Rows are read backwards, and the bytes of a large one forwards.
                    load(left() > WINDOW_BYTES / 2 ? offset : Math.max(0, offset - WINDOW_BYTES / 2));
                }
                int filled = (int) Math.min(wanted, windowStart + window.limit() - offset);
                window.get((int) (offset - windowStart), into, at, filled);
                return filled;
            }
        };
    }

    @Override
    public void close() throws IOException {
        file.close();
    }

    private void load(long start) throws IOException {
        windowStart = start;
        window.clear().limit((int) Math.min(WINDOW_BYTES, sizeBytes - start));
        while (window.hasRemaining()) {
            if (file.read(window, start + window.position()) < 0) {
                throw new EOFException("the scratch file has been cut short");
            }
        }
    }

    /** No image is larger than an event, so a count that starts again for each fits an int. */
    private static final class CountingOutput extends DataOutputStream {
        CountingOutput(OutputStream out) {
            super(out);
        }

        int takeCount() {
            int count = written;
            written = 0;
            return count;
        }
    }
}
