package io.binlogrelay.protocol.packet;

import java.util.AbstractList;
import java.util.List;
import java.util.Objects;
import java.util.function.IntFunction;
import org.jspecify.annotations.Nullable;

/** Rows that are made when asked for, so that a long result takes no memory while its client reads it. */
public final class LazyRows extends AbstractList<List<@Nullable String>> {
    private final int size;
    private final IntFunction<List<@Nullable String>> row;

    /** @param row gives the same for an index each time, on any thread, without waiting */
    public LazyRows(int size, IntFunction<List<@Nullable String>> row) {
        this.size = size;
        this.row = row;
    }

    @Override
    public List<@Nullable String> get(int index) {
        return row.apply(Objects.checkIndex(index, size));
    }

    @Override
    public int size() {
        return size;
    }
}
