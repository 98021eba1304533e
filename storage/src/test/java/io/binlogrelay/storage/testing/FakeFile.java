package io.binlogrelay.storage.testing;

import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;

/** The content of one file: what a reader sees, what is on the platter, and the changes in between. */
final class FakeFile {
    /** A write, or with null bytes a new size. */
    private record Change(int position, byte @Nullable [] bytes) {}

    private static final class Content {
        byte[] bytes = new byte[0];
        int size;

        void apply(Change change) {
            int end = change.position() + (change.bytes() == null ? 0 : change.bytes().length);
            if (end > bytes.length) {
                bytes = Arrays.copyOf(bytes, Math.max(end, 2 * bytes.length));
            }
            if (end > size) {
                Arrays.fill(bytes, size, end, (byte) 0);
            }
            if (change.bytes() == null) {
                size = end;
            } else {
                System.arraycopy(change.bytes(), 0, bytes, change.position(), change.bytes().length);
                size = Math.max(size, end);
            }
        }
    }

    private final Content cached = new Content();
    private final Content durable = new Content();
    private final List<Change> unsynced = new ArrayList<>();
    private final List<Integer> spoiledOffsets = new ArrayList<>();

    int size() {
        return cached.size;
    }

    byte[] bytes() {
        return Arrays.copyOf(cached.bytes, cached.size);
    }

    byte[] durableBytes() {
        return Arrays.copyOf(durable.bytes, durable.size);
    }

    int read(long position, byte[] into, int offset, int length) {
        int count = (int) Math.max(0, Math.min(length, cached.size - position));
        if (count > 0) {
            System.arraycopy(cached.bytes, (int) position, into, offset, count);
        }
        return count;
    }

    void spoil(int offset) {
        spoiledOffsets.add(offset);
    }

    boolean isSpoiled(long position, int length) {
        for (int offset : spoiledOffsets) {
            if (offset >= position && offset < Math.min(position + length, cached.size)) {
                return true;
            }
        }
        return false;
    }

    /** A drive moves a bad sector to a spare one when it is written. */
    void write(long position, byte[] bytes) {
        spoiledOffsets.removeIf(offset -> offset >= position && offset < position + bytes.length);
        change(new Change(Math.toIntExact(position), bytes));
    }

    void truncate(long size) {
        spoiledOffsets.removeIf(offset -> offset >= size);
        if (size < cached.size) {
            change(new Change((int) size, null));
        }
    }

    void sync() {
        unsynced.forEach(durable::apply);
        unsynced.clear();
    }

    /** As on Linux: the pages count as written although they are not, and a later fsync will not try them again. */
    void failSync() {
        unsynced.clear();
        durable.apply(new Change(cached.size, null));
    }

    /** The kernel drops its pages, so that reads show what a failed fsync lost. */
    void evict() {
        cached.size = 0;
        cached.apply(new Change(0, durableBytes()));
        unsynced.forEach(cached::apply);
    }

    /** @param inOrder whether changes reach the platter in the order made; if not, holes of zeros can remain */
    void losePower(Random random, boolean inOrder) {
        int whole = random.nextInt(unsynced.size() + 1);
        for (int i = 0; i < unsynced.size(); i++) {
            Change change = unsynced.get(i);
            if (inOrder ? i < whole : random.nextBoolean()) {
                durable.apply(change);
            } else if ((i == whole || !inOrder) && change.bytes() != null) {
                int kept = random.nextInt(change.bytes().length + 1);
                durable.apply(new Change(change.position(), Arrays.copyOf(change.bytes(), kept)));
            }
        }
        unsynced.clear();
        evict();
    }

    private void change(Change change) {
        cached.apply(change);
        unsynced.add(change);
    }
}
