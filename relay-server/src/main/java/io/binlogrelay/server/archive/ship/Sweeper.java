package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.Floors;
import io.binlogrelay.server.archive.format.InParallel;
import io.binlogrelay.server.archive.format.PartChain;
import io.binlogrelay.server.archive.work.ArchiveContext;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the objects that others have replaced, and those that have expired. Each waits an hour after what made it needless, so
 * that readers which knew of it have finished. For one thread at a time; it waits for the bucket.
 */
final class Sweeper {
    private static final Duration GRACE = Duration.ofHours(1);

    /** No upload takes so long, nor does the step from an upload to its record. */
    private static final Duration ABANDONED = Duration.ofDays(7);

    /** A sweep ends after so many, so that closed files are not kept waiting. */
    private static final int MAX_DELETES = 1000;

    /** In the order in which they go: whatever names an object goes before it. */
    private static final List<FileKey.Kind> KINDS =
            List.of(FileKey.Kind.PAGES, FileKey.Kind.RECORDS, FileKey.Kind.FILES, FileKey.Kind.PARTS);

    private final ArchiveContext context;
    private final BucketContents contents;
    private final Set<String> sweptFloors = new HashSet<>();
    private int deletesLeft;

    Sweeper(ArchiveContext context) {
        this.context = context;
        this.contents = context.contents();
    }

    /** Returns whether there is more to delete. */
    boolean sweep(Floors floors) throws IOException {
        deletesLeft = MAX_DELETES;
        sweepParts();
        sweepBelow(floors);
        return deletesLeft <= 0;
    }

    /**
     * What crashes and departed relays leave. It lists every file, so it is for once a day.
     *
     * @param abandoned origins that no living relay lists
     * @param limit see {@link Expiry#limit}
     */
    void sweepLeftovers(Set<String> abandoned, @Nullable Instant limit) throws IOException {
        deletesLeft = Integer.MAX_VALUE;
        for (Bucket.Unfinished upload : contents.bucket().unfinished()) {
            if (upload.begun().isBefore(ago(ABANDONED))
                    && Arrays.stream(FileKey.Kind.values())
                            .anyMatch(kind -> upload.key().startsWith(kind.folder()))) {
                contents.bucket().abort(upload);
            }
        }
        List<Bucket.Entry> revisions = contents.historyRevisions().getOrDefault(contents.serverId(), List.of());
        // The one before the newest stays, in case the newest is damaged. An admin has a week to go back to any other.
        for (int i = 0;
                i < revisions.size() - 2 && revisions.get(i + 1).modified().isBefore(ago(ABANDONED));
                i++) {
            contents.bucket().delete(revisions.get(i).key());
        }
        for (ArchivedGeneration generation :
                context.ledger().generations(context.store().view())) {
            for (FileRun run : generation.runs()) {
                sweepUnrecorded(generation.origin(), run);
            }
        }
        for (String origin : limit == null ? Set.<String>of() : abandoned) {
            sweepOrigin(origin, requireNonNull(limit));
        }
    }

    private void sweepParts() throws IOException {
        Instant old = ago(GRACE);
        Map<List<Object>, List<FileKey>> byFile = contents.listAll(FileKey.Kind.PARTS, "").stream()
                .filter(part -> part.entry().modified().isBefore(old))
                .collect(Collectors.groupingBy(
                        part -> List.of(part.origin(), part.file()), LinkedHashMap::new, Collectors.toList()));
        for (List<FileKey> parts : byFile.values()) {
            if (deletesLeft <= 0) {
                return;
            }
            long recorded = recordedSize(parts.get(0), old);
            List<FileKey> sound = parts.stream()
                    .filter(part -> !context.rejections().wasEverRejected(part.key()))
                    .toList();
            List<FileKey> chain = PartChain.from(0, sound);
            delete(parts.stream()
                    .filter(part -> part.end() <= recorded
                            || (!chain.contains(part) && chain.stream().anyMatch(other -> holds(other, part))))
                    .toList());
        }
    }

    /** Of two equal parts both stay, since two relays might each delete the other. */
    private static boolean holds(FileKey outer, FileKey inner) {
        return outer.start() <= inner.start()
                && outer.end() >= inner.end()
                && outer.end() - outer.start() > inner.end() - inner.start();
    }

    /** How much of the part's file a sound object has held since that time. */
    private long recordedSize(FileKey part, Instant old) throws IOException {
        long size = 0;
        for (FileKey key : contents.listOf(FileKey.Kind.RECORDS, part.origin(), part.file())) {
            try {
                if (key.end() > size && key.entry().modified().isBefore(old)) {
                    FileRecord record = contents.record(key);
                    contents.open(record);
                    size = context.rejections().wasEverRejected(record.object()) ? size : key.end();
                }
            } catch (DamagedObjectException e) {
                context.rejections().reject(e.key(), e);
            }
        }
        return size;
    }

    private void sweepBelow(Floors floors) throws IOException {
        Floors due = new Floors(floors.keys().stream()
                .filter(floor -> floor.entry().modified().isBefore(ago(GRACE)))
                .toList());
        sweptFloors.retainAll(due.keys().stream().map(FileKey::key).toList());
        for (FileKey floor : due.keys()) {
            if (deletesLeft <= 0) {
                return;
            }
            if (due.hasExpired(floor.origin(), floor.file())) {
                delete(List.of(floor));
            } else if (!sweptFloors.contains(floor.key()) && sweepBelow(floor)) {
                sweptFloors.add(floor.key());
            }
        }
    }

    /** Returns whether nothing is left below it. */
    private boolean sweepBelow(FileKey floor) throws IOException {
        long number = floor.file().number();
        for (FileKey.Kind kind : KINDS) {
            BucketContents.KeyBatch batch =
                    contents.listSomeFrom(kind, floor.origin(), floor.file().withNumber(0));
            delete(batch.keys().stream()
                    .filter(key ->
                            (kind == FileKey.Kind.PAGES ? key.end() : key.file().number()) < number)
                    .toList());
            if (batch.completeBelow() < number && kind != FileKey.Kind.PAGES) {
                deletesLeft = 0;
                return false;
            }
        }
        return true;
    }

    /** An upload that never got its record goes only if another copy has one, since the record may have been lost. */
    private void sweepUnrecorded(String origin, FileRun run) throws IOException {
        for (long from = run.first().number(); from <= run.lastNumber() && from != Long.MAX_VALUE; ) {
            BucketContents.KeyBatch batch = contents.listSomeFrom(
                    FileKey.Kind.FILES, origin, run.first().withNumber(from));
            Map<List<Object>, List<FileKey>> copies =
                    batch.keys().stream().collect(Collectors.groupingBy(key -> List.of(key.file(), key.end())));
            for (List<FileKey> same : copies.values()) {
                if (same.stream()
                                .map(key -> BucketContents.stemOf(key.key()))
                                .distinct()
                                .count()
                        > 1) {
                    sweepUnrecorded(same);
                }
            }
            from = batch.completeBelow();
        }
    }

    private void sweepUnrecorded(List<FileKey> copies) throws IOException {
        FileKey any = copies.get(0);
        Set<String> recorded = new HashSet<>();
        try {
            for (FileKey key : contents.listOf(FileKey.Kind.RECORDS, any.origin(), any.file())) {
                if (key.end() == any.end()) {
                    FileRecord record = contents.record(key);
                    contents.open(record);
                    recorded.add(BucketContents.stemOf(record.object()));
                }
            }
        } catch (DamagedObjectException e) {
            return; // The unrecorded copy may be the only sound one.
        }
        if (!recorded.isEmpty()) {
            delete(copies.stream()
                    .filter(key -> !recorded.contains(BucketContents.stemOf(key.key()))
                            && key.entry().modified().isBefore(ago(ABANDONED)))
                    .toList());
        }
    }

    private void sweepOrigin(String origin, Instant limit) throws IOException {
        List<List<FileKey>> all = new ArrayList<>();
        for (FileKey.Kind kind : KINDS) {
            all.add(contents.listAll(kind, origin));
        }
        Instant old = Collections.min(List.of(limit, ago(Expiry.HISTORY_LIFE)));
        if (all.stream()
                .flatMap(List::stream)
                .allMatch(key -> key.entry().modified().isBefore(old))) {
            all.add(contents.listAll(FileKey.Kind.FLOORS, origin));
            for (List<FileKey> keys : all) {
                delete(keys);
            }
        }
    }

    private void delete(List<FileKey> keys) throws IOException {
        deletesLeft -= keys.size();
        InParallel.forEach(
                keys,
                context.fetchers(),
                key -> {
                    contents.bucket().delete(key.key());
                    return key;
                },
                (key, done) -> true);
    }

    private Instant ago(Duration time) {
        return context.clock().instant().minus(time);
    }
}
