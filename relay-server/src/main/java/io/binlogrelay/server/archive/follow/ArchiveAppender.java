package io.binlogrelay.server.archive.follow;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileSources;
import io.binlogrelay.server.archive.format.InParallel;
import io.binlogrelay.server.archive.format.PartChain;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Comparator;
import java.util.List;
import java.util.Objects;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.jspecify.annotations.Nullable;

/**
 * Appends the bytes of archived objects to the store. Readers see them only once the file's running hash is the one that the
 * object states, so nothing is served from an object that does not continue the store. The store's writer thread only; it waits
 * for the bucket.
 */
final class ArchiveAppender {

    /** Tells the writer of a file whose first bytes have been found. */
    interface Beginning {
        /** Returns false if that file is not the one to begin. */
        boolean begin(Trailer first) throws IOException;
    }

    private final ArchiveContext context;
    private final BucketContents contents;
    private final BooleanSupplier stopped;

    /** Of the active file, as far as it has been appended; null after a failure. */
    private @Nullable RunningHash hash;

    private @Nullable String damage;

    ArchiveAppender(ArchiveContext context, BooleanSupplier stopped) {
        this.context = context;
        this.contents = context.contents();
        this.stopped = stopped;
    }

    /** What was wrong with the last object that had to be passed over; null if the store has grown since. */
    @Nullable
    String damage() {
        return damage;
    }

    /** After any failure of the store's writer, which then takes nothing until it has settled. */
    void startAfresh() {
        hash = null;
    }

    /** Appends to the active file, up to the limit. Returns whether the store has grown. */
    boolean extend(FileSources sources, long limit) throws IOException {
        Segment active = context.store().view().active();
        long before = active.size();
        while (active.size() < limit && appendNext(sources, active.size(), limit, null)) {
            // Each turn has appended an object, or passed over one.
        }
        return active.size() > before;
    }

    /** Stores the first object of a new file. Returns whether that file is now the active one. */
    boolean begin(FileSources sources, long limit, Beginning beginning) throws IOException {
        Position before = context.store().view().end();
        while (Objects.equals(before, context.store().view().end()) && appendNext(sources, 0, limit, beginning)) {
            // Each turn has passed over an object, or stored the file.
        }
        return !Objects.equals(before, context.store().view().end());
    }

    /** Returns whether another turn may get further. */
    private boolean appendNext(FileSources sources, long from, long limit, @Nullable Beginning beginning)
            throws IOException {
        FileSources sound = sources.without(context.rejections()::isRejected);
        FileKey whole = sound.records().stream()
                .filter(key -> key.end() > from)
                .min(Comparator.comparing((FileKey key) -> key.end() != limit).thenComparingLong(key -> -key.end()))
                .orElse(null);
        if (whole != null) {
            try {
                return append(contents.open(contents.record(whole)), limit, beginning);
            } catch (DamagedObjectException e) {
                return passOver(whole, e);
            }
        }
        List<FileKey> chain = PartChain.from(from, sound.parts()).stream()
                .filter(part -> part.start() < limit)
                .limit(beginning == null ? Integer.MAX_VALUE : 1)
                .toList();
        AtomicBoolean again = new AtomicBoolean();
        InParallel.forEach(chain, context.fetchers(), contents::open, (part, opened) -> {
            long at = beginning == null ? context.store().view().active().size() : 0;
            try {
                // One that has failed is read once more.
                again.set(at < limit && append(opened != null ? opened : contents.open(part), limit, beginning));
                return again.get();
            } catch (DamagedObjectException e) {
                again.set(passOver(part, e));
                return false;
            }
        });
        return again.get();
    }

    private boolean passOver(FileKey key, DamagedObjectException cause) {
        damage = cause.getMessage();
        context.rejections().reject(key.key(), cause);
        return true;
    }

    private boolean append(ObjectReader object, long limit, @Nullable Beginning beginning) throws IOException {
        StoreWriter writer = context.store().writer();
        RunningHash running = settled();
        hash = null;
        Position before = context.store().view().end();
        if (beginning != null && !beginning.begin(object.trailer())) {
            hash = running;
            return false;
        }
        RunningHash going = beginning != null ? new RunningHash() : running;
        String key = object.object().key();
        try {
            if (!going.feed(object, limit, ObjectReader.NO_THREADS, this::store)) {
                throw new DamagedObjectException(key, "does not continue the bytes before it");
            }
            writer.endFile();
        } catch (BinlogFault e) {
            writer.settle();
            throw new DamagedObjectException(key, "does not continue the store: " + e.getMessage());
        } catch (IOException | RuntimeException e) {
            writer.settle();
            throw e;
        }
        writer.publish();
        if (Objects.equals(before, context.store().view().end())) {
            // A file that has only a Format_description is not stored by itself.
            return false;
        }
        hash = going.end() == context.store().view().active().size() ? going : null;
        damage = null;
        return true;
    }

    private void store(ByteBuffer events) throws IOException {
        if (stopped.getAsBoolean()) {
            throw new BucketException("the relay is stopping", null);
        }
        context.store().writer().append(events);
    }

    private RunningHash settled() throws IOException {
        if (hash != null) {
            return hash;
        }
        context.store().writer().settle();
        RunningHash whole = new RunningHash();
        StoreView view = context.store().view();
        if (!view.isEmpty()) {
            whole.upTo(
                    context.store().reader(),
                    view.active(),
                    requireNonNull(view.active().activeIndex()),
                    view.size(view.active()));
        }
        return whole;
    }
}
