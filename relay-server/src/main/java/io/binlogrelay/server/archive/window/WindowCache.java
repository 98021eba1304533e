package io.binlogrelay.server.archive.window;

import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Reads archived binlog through aligned windows of 4 MiB, which are kept decrypted and still compressed. Thread-safe.
 *
 * <p>The heap holds at most 96 MiB of windows: 8 MiB for each of up to eight fetches, and eight windows when there is no disk
 * or it fails. Besides, each call under way holds two blocks, and the one window that it has waited for.
 */
public final class WindowCache {
    private static final int WINDOWS_AHEAD = 2;

    private final WindowShelf shelf;
    private final WindowFetches fetches;
    private final FrameRuns runs = new FrameRuns();

    private WindowCache(WindowShelf shelf, Executor fetchers) {
        this.shelf = shelf;
        this.fetches = new WindowFetches(shelf, fetchers);
    }

    /**
     * Touches the disk only when the first window arrives, and then removes those that an earlier process left.
     *
     * @param maxBytes below 12 MiB the disk is not used, since a prefetch would evict the window that is being read
     * @param fetchers runs prefetches, which wait for the bucket and write to the disk
     */
    public static WindowCache onDisk(Disk disk, Path folder, long maxBytes, Executor fetchers) {
        return maxBytes < (WINDOWS_AHEAD + 1L) * WindowId.BYTES
                ? inMemory(fetchers)
                : new WindowCache(new WindowShelf(new WindowFolder(disk, folder), maxBytes), fetchers);
    }

    public static WindowCache inMemory(Executor fetchers) {
        return new WindowCache(new WindowShelf(null, 0), fetchers);
    }

    /**
     * As {@link #read}, if every window is at hand. Otherwise it returns false, and leaves the position as it was and
     * the content undefined. It may wait for the cache's disk, but never for the bucket.
     */
    public boolean tryRead(ObjectReader object, long offset, ByteBuffer into, Runnable nearEnd) throws IOException {
        return object.read(offset, into, new Reading(object, nearEnd, false));
    }

    /**
     * Fills the buffer with the binlog from that offset of its file, and moves the position to the limit.
     *
     * @param nearEnd is run by this thread, at most twice in a pass, when a prefetch would go past the object's end
     * @throws DamagedObjectException also if only the cache's copy is bad; so {@link #forget} it and read once more
     */
    public void read(ObjectReader object, long offset, ByteBuffer into, Runnable nearEnd) throws IOException {
        object.read(offset, into, new Reading(object, nearEnd, true));
    }

    /** Has the first windows fetched, for a reader that is about to arrive. Never waits. */
    public void prefetchStart(ObjectReader object) {
        prefetch(object, 0);
    }

    /** As {@link #prefetchStart}, for a reader that will jump ahead after the file's head. */
    public void prefetchHead(ObjectReader object) {
        fetches.prefetch(object, new WindowId(object.object().key(), 0));
    }

    /** Drops the object's windows. May wait for the cache's disk. */
    public void forget(String key) {
        shelf.forget(key);
    }

    /** Of the windows on disk and in memory. Never waits. */
    public long sizeBytes() {
        return shelf.sizeBytes();
    }

    /** False if the object ends before the last of the windows. */
    private boolean prefetch(ObjectReader object, long firstWindow) {
        for (int i = 0; i < WINDOWS_AHEAD; i++) {
            WindowId id = new WindowId(object.object().key(), firstWindow + i);
            if (id.start() >= object.storedBytes()) {
                return false;
            }
            fetches.prefetch(object, id);
        }
        return true;
    }

    /** One call's way to its frames. */
    private final class Reading implements ObjectReader.FrameSource {
        private final ObjectReader object;
        private final Runnable nearEnd;
        private final boolean mayWait;

        /** The window that this call last waited for. It serves the call even if the shelf has already evicted it. */
        private byte @Nullable [] awaited;

        private long awaitedNumber;

        Reading(ObjectReader object, Runnable nearEnd, boolean mayWait) {
            this.object = object;
            this.nearEnd = nearEnd;
            this.mayWait = mayWait;
        }

        @Override
        public boolean copy(long storedOffset, byte[] frame) throws IOException {
            String key = object.object().key();
            long end = storedOffset + frame.length;
            long last = (end - 1) / WindowId.BYTES;
            for (long number = storedOffset / WindowId.BYTES; number <= last; number++) {
                WindowId id = new WindowId(key, number);
                long from = Math.max(storedOffset, id.start());
                long to = Math.min(end, id.start() + WindowId.BYTES);
                ByteBuffer part = ByteBuffer.wrap(frame, (int) (from - storedOffset), (int) (to - from));
                if (!copyFrom(id, (int) (from - id.start()), part)) {
                    return false;
                }
            }
            if (runs.callsForPrefetch(key, storedOffset, frame.length) && !prefetch(object, last + 1)) {
                nearEnd.run();
            }
            return true;
        }

        private boolean copyFrom(WindowId id, int from, ByteBuffer into) throws IOException {
            while (awaited == null || awaitedNumber != id.number()) {
                if (shelf.copy(id, from, into.slice())) {
                    return true;
                }
                if (!mayWait) {
                    return false;
                }
                // Lets go of the last window before waiting for the next.
                awaited = null;
                awaited = fetches.await(object, id);
                awaitedNumber = id.number();
            }
            into.put(awaited, from, into.remaining());
            return true;
        }
    }
}
