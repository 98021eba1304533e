package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.format.PartChain;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Ships the newest bytes as parts, or stands by while another relay does. There is no election: a relay ships when bytes have
 * been missing for too long, and stops when it sees a lower server_id at work. Two at once only make duplicates.
 *
 * <p>For the rounds of one {@link Routine}, unless a method says otherwise.
 */
final class PartShipper {
    /** Older files are a backlog, which is uploaded whole. */
    private static final int MAX_FILES = 16;

    /** A closed file that is larger, and has no part yet, is left to its whole upload too. */
    private static final long MAX_CLOSED_BYTES = 64 << 20;

    /** So many parts are shipped again as one, which keeps listings and restores short. */
    private static final int PARTS_PER_MERGE = 360;

    /** What is known of one file's parts. */
    private static final class Parts {
        final Map<String, FileKey> byKey = new HashMap<>();
        RunningHash hash;

        /** The hash of the parts up to here has been compared with the store's. */
        long checkedEnd;

        /** Where this relay's parts since its last merged one begin, with the hash there. */
        @Nullable
        RunningHash unmerged;

        int unmergedCount;

        Parts(RunningHash hash) {
            this.hash = hash;
        }
    }

    private final ArchiveContext context;
    private final Uploads uploads;
    private final HeldBytes held;
    private final Predicate<Segment> needsNoCopy;
    private final boolean writes;
    private final Map<Segment, Parts> files = new HashMap<>();

    /** How far each of those files is in the bucket. */
    private final Map<Segment, Long> shippedEnds = new ConcurrentHashMap<>();

    private volatile boolean shipping;
    private @Nullable Long polledAt;

    /** @param needsNoCopy whether a closed file has a record, or has expired */
    PartShipper(
            ArchiveContext context, Uploads uploads, HeldBytes held, Predicate<Segment> needsNoCopy, boolean writes) {
        this.context = context;
        this.uploads = uploads;
        this.held = held;
        this.needsNoCopy = needsNoCopy;
        this.writes = writes;
    }

    /** Any thread. */
    boolean isShipping() {
        return shipping;
    }

    /** Any thread. */
    long shippedEnd(Segment file) {
        return shippedEnds.getOrDefault(file, 0L);
    }

    /** @param last the relay is stopping, so whatever is missing is shipped now */
    void round(StoreView view, boolean last) throws IOException {
        List<Segment> local = view.localSegments();
        List<Segment> open = local.subList(Math.max(0, local.size() - MAX_FILES), local.size()).stream()
                .filter(needsNoCopy.negate())
                .toList();
        files.keySet().retainAll(open);
        shippedEnds.keySet().retainAll(open);
        open.forEach(file -> files.computeIfAbsent(file, first -> new Parts(new RunningHash())));
        if (polledAt == null || context.hasPassed(context.pollPeriod(), polledAt) || (last && !shipping)) {
            poll(view, open);
        }
        for (Segment file : shipping || (last && writes) ? open : List.<Segment>of()) {
            try {
                if (isDue(view, file) || last) {
                    ship(view, file);
                }
            } catch (BinlogFault | PurgedException e) {
                // The store has marked the damage, and the file is shipped once it has been fetched again.
            }
        }
    }

    private boolean isDue(StoreView view, Segment file) {
        long end = shippedEnd(file);
        return end < view.size(file) && (end > 0 || file.equals(view.active()) || view.size(file) <= MAX_CLOSED_BYTES);
    }

    private void poll(StoreView view, List<Segment> open) throws IOException {
        boolean first = polledAt == null;
        List<FileKey> news = list(open);
        for (Segment file : open) {
            check(view, file);
        }
        polledAt = context.now();
        long me = context.contents().serverId();
        Instant lately = context.clock().instant().minus(context.takeoverTime());
        if (!writes) {
            return;
        }
        if (first) {
            shipping = news.stream()
                    .noneMatch(part ->
                            part.writer() != me && part.entry().modified().isAfter(lately));
        } else if (shipping) {
            shipping = news.stream().noneMatch(part -> part.writer() < me);
        } else {
            shipping = open.stream()
                    .anyMatch(file -> file.damage() == null
                            && isDue(view, file)
                            && !needsNoCopy.test(file)
                            && held.since(file, shippedEnd(file)).compareTo(context.takeoverTime()) >= 0);
        }
    }

    /** Returns the parts that it had not seen before. */
    private List<FileKey> list(List<Segment> open) throws IOException {
        List<FileKey> news = new ArrayList<>();
        Instant lately = context.clock().instant().minus(context.takeoverTime());
        Map<List<String>, List<FileKey>> listings = new HashMap<>();
        for (Segment file : open) {
            KeyName name = KeyName.of(file.name());
            String origin = context.originOf(file);
            List<String> series = List.of(origin, name.base());
            if (!listings.containsKey(series)) {
                listings.put(series, context.contents().listFrom(FileKey.Kind.PARTS, origin, name));
            }
            // A part that has gone leaves a hole to ship again. A new one may only be missing from the listing.
            Set<String> listed = requireNonNull(listings.get(series)).stream()
                    .map(FileKey::key)
                    .collect(Collectors.toSet());
            partsOf(file)
                    .byKey
                    .values()
                    .removeIf(part -> !listed.contains(part.key())
                            && part.entry().modified().isBefore(lately));
            for (FileKey part : requireNonNull(listings.get(series))) {
                if (part.file().equals(name) && partsOf(file).byKey.put(part.key(), part) == null) {
                    news.add(part);
                }
            }
        }
        return news;
    }

    /** Compares the newest hash that the store can check. That covers all bytes before it. */
    private void check(StoreView view, Segment file) throws IOException {
        Parts parts = partsOf(file);
        while (true) {
            List<FileKey> chain = PartChain.from(
                    0,
                    parts.byKey.values().stream()
                            .filter(part -> !context.rejections().wasEverRejected(part.key()))
                            .toList());
            long end = chain.isEmpty() ? 0 : chain.get(chain.size() - 1).end();
            FileKey newest = chain.stream()
                    .filter(part -> part.end() <= view.size(file))
                    .reduce((earlier, later) -> later)
                    .orElse(null);
            try {
                if (newest != null && newest.end() > parts.checkedEnd) {
                    compare(file, newest, parts.hash);
                    parts.checkedEnd = newest.end();
                }
            } catch (DamagedObjectException e) {
                context.rejections().reject(requireNonNull(newest).key(), e);
                continue;
            } catch (BinlogFault | PurgedException e) {
                // It is compared once the file has been fetched again.
            }
            shippedEnds.put(file, end);
            return;
        }
    }

    private void compare(Segment file, FileKey part, RunningHash hash) throws IOException {
        String theirs = context.contents().open(part).trailer().endHash();
        if (!theirs.equals(hash.upTo(context.store().reader(), file, indexUpTo(file, part.end()), part.end()))) {
            throw new MismatchException(
                    "%s%s does not hold the bytes of the store's %s. Find out which is the source's, and give the other relay another archive.url"
                            .formatted(context.config().get().url(), part.key(), file));
        }
    }

    private void ship(StoreView view, Segment file) throws IOException {
        Parts parts = partsOf(file);
        long start = shippedEnd(file);
        if (start < view.size(file) && start > parts.checkedEnd) {
            // Another relay had got further than this one when the bucket was listed.
            check(view, file);
            start = shippedEnd(file);
        }
        if (start >= view.size(file)) {
            return;
        }
        FileIndex index = indexUpTo(file, view.size(file));
        parts.hash.upTo(context.store().reader(), file, index, start);
        if (parts.unmerged == null || parts.unmerged.end() > start) {
            parts.unmerged = parts.hash.copy();
        }
        // With a copy, so that a failed upload does not have the file hashed again from its start.
        RunningHash further = parts.hash.copy();
        shipped(file, uploads.part(file, index, start, further));
        parts.hash = further;
        if (++parts.unmergedCount >= PARTS_PER_MERGE && file.next() == null) {
            RunningHash from = parts.unmerged;
            parts.unmerged = null;
            parts.unmergedCount = 0;
            FileKey merged = uploads.part(file, index, from.end(), from);
            uploads.check(merged);
            parts.byKey.values().removeIf(part -> part.start() >= merged.start() && part.end() <= merged.end());
            shipped(file, merged);
        }
    }

    private void shipped(Segment file, FileKey part) {
        partsOf(file).byKey.put(part.key(), part);
        partsOf(file).checkedEnd = part.end();
        shippedEnds.put(file, part.end());
    }

    /** A damaged file's index may end early, and then this fails. */
    private FileIndex indexUpTo(Segment file, long end) throws IOException {
        FileIndex index = context.store().reader().index(file);
        return index.end() >= end ? index : context.store().reader().wholeIndex(file);
    }

    private Parts partsOf(Segment file) {
        return requireNonNull(files.get(file));
    }
}
