package io.binlogrelay.server.archive.read;

import static java.util.Objects.requireNonNull;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.ledger.LedgerEntry;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ConcurrentHashMap;
import org.jspecify.annotations.Nullable;

/** The trailers that were read lately. Readers that ask for one at the same time share the request. Thread-safe. */
final class OpenObjects {
    private static final long MAX_BYTES =
            Math.max(16 << 20, Runtime.getRuntime().maxMemory() / 16);

    /** @param entry the file's when it was opened. Once the ledger has another, this may be of an object that was given up */
    record Opened(@Nullable LedgerEntry entry, ObjectReader object) {
        FileIndex index() {
            return requireNonNull(object.trailer().index());
        }
    }

    private final ArchiveContext context;
    private final Cache<Segment, Opened> opened = Caffeine.newBuilder()
            .executor(Runnable::run)
            .maximumWeight(MAX_BYTES >> 10)
            .<Segment, Opened>weigher((file, open) -> 1 + (int) (open.object().heapBytes() >> 10))
            .build();
    private final Map<Segment, CompletableFuture<Opened>> underWay = new ConcurrentHashMap<>();

    OpenObjects(ArchiveContext context) {
        this.context = context;
    }

    /** Never waits. */
    @SuppressWarnings("ReferenceEquality") // An equal entry may have been written for another copy.
    @Nullable
    Opened inMemory(Segment file) {
        Opened open = opened.getIfPresent(file);
        return open != null && open.entry() == context.ledger().files().find(file) ? open : null;
    }

    /** Waits for the bucket. */
    Opened open(Segment file) throws IOException {
        CompletableFuture<Opened> mine = new CompletableFuture<>();
        CompletableFuture<Opened> shared = underWay.putIfAbsent(file, mine);
        if (shared == null) {
            try {
                Opened known = inMemory(file);
                mine.complete(known != null ? known : read(file));
            } catch (IOException | RuntimeException | OutOfMemoryError e) {
                mine.completeExceptionally(e);
            } finally {
                underWay.remove(file);
            }
        }
        try {
            return (shared != null ? shared : mine).join();
        } catch (CompletionException e) {
            if (e.getCause() instanceof IOException failure) {
                throw failure;
            }
            throw e;
        }
    }

    void forget(Segment file) {
        opened.invalidate(file);
    }

    /** May wait for the disk. */
    FileRecord recordOf(Segment file) throws IOException {
        FileRecord record = context.ledger().files().record(file);
        if (record == null) {
            throw new BinlogFault(file.servedName(), 0, "the data folder has lost the archive's record of the file");
        }
        return record;
    }

    private Opened read(Segment file) throws IOException {
        LedgerEntry entry = context.ledger().files().find(file);
        Opened open = new Opened(entry, context.contents().open(recordOf(file)));
        opened.put(file, open);
        return open;
    }
}
