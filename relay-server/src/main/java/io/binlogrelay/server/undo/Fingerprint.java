package io.binlogrelay.server.undo;

import io.binlogrelay.protocol.binlog.row.RowsReader;
import java.io.IOException;
import java.io.OutputStream;
import org.jspecify.annotations.Nullable;

/**
 * Makes of a row image 64 bits that tell its row from others: a hash (FNV-1a) of its primary key if the binlog names that,
 * and otherwise of all its values. A collision only asks for a needless {@code --force}. Not thread-safe.
 */
final class Fingerprint extends OutputStream implements RowsReader.Values {
    private static final long BASIS = 0xcbf29ce484222325L;
    private static final long PRIME = 0x100000001b3L;

    private final UndoneTable table;
    private final @Nullable OutputStream copy;
    private long hash;
    private int columnsSeen;

    /** @param copy gets the image's bytes as they are; may be null */
    Fingerprint(UndoneTable table, @Nullable OutputStream copy) {
        this.table = table;
        this.copy = copy;
    }

    /** Of the image last read. */
    long hash() {
        return hash;
    }

    /** False if the image lacks a column that the hash is to be made of. */
    boolean isWhole() {
        return columnsSeen
                == (table.hasKnownKey()
                        ? table.key.cardinality()
                        : table.layout.columns().size());
    }

    /** The bits themselves are not hashed, since versions differ in the unused ones. */
    @Override
    public void nullBits(byte[] bits, int count) throws IOException {
        hash = (BASIS ^ table.number) * PRIME;
        columnsSeen = 0;
        if (copy != null) {
            copy.write(bits, 0, count);
        }
    }

    @Override
    public @Nullable OutputStream value(int column, boolean isNull) {
        if (table.hasKnownKey() && !table.key.get(column)) {
            return copy;
        }
        columnsSeen++;
        add(isNull ? 0 : 1);
        return this;
    }

    @Override
    public void write(int oneByte) throws IOException {
        add(oneByte);
        if (copy != null) {
            copy.write(oneByte);
        }
    }

    @Override
    public void write(byte[] bytes, int from, int count) throws IOException {
        for (int at = from; at < from + count; at++) {
            add(bytes[at]);
        }
        if (copy != null) {
            copy.write(bytes, from, count);
        }
    }

    private void add(int oneByte) {
        hash = (hash ^ (oneByte & 0xff)) * PRIME;
    }
}
