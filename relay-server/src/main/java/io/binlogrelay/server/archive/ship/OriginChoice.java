package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * Finds the folder in the bucket that a generation's files belong in. A server's uuid does not say that: after a reset it
 * writes other files under the same names. So the store's bytes are compared with those in each folder of that uuid. Waits for
 * the bucket and the disk.
 */
final class OriginChoice {
    private enum Fit {
        /** The folder and the store have a file in common. */
        SAME_FILE,
        /** They have none, and nothing speaks against it. */
        POSSIBLE,
        NONE
    }

    private final ArchiveContext context;
    private final BucketContents contents;
    private final StoreView view;
    private final boolean writes;

    /** Each origin that a history names, with one of the generations that lie in it. */
    private final Map<String, ArchivedGeneration> origins = new TreeMap<>();

    private @Nullable String difference;

    OriginChoice(ArchiveContext context, StoreView view, List<ArchivedHistory> histories, boolean writes) {
        this.writes = writes;
        this.context = context;
        this.contents = context.contents();
        this.view = view;
        histories.forEach(history -> history.generations().forEach(each -> origins.put(each.origin(), each)));
    }

    /** Null if the bucket has no folder with the generation's files. */
    @Nullable
    Lineage existing(Generation generation) throws IOException {
        // A folder that has no object yet fits any files. So a relay that has had the server's earlier files tries the
        // next folder first, and not one that a relay further ahead has just named. So does one that has its later
        // files.
        Comparator<String> oldestFirst = Comparator.comparingInt(OriginChoice::countOf);
        List<String> candidates = origins.keySet().stream()
                .filter(origin -> isOf(generation, origin) && countOf(origin) >= lowestCount(generation))
                .sorted(lowestCount(generation) > 0 || comesAgain(generation) ? oldestFirst : oldestFirst.reversed())
                .toList();
        String possible = null;
        for (String origin : candidates) {
            Fit fit = beginsBelowFloor(generation, origin) ? Fit.NONE : fit(generation, origin);
            if (fit == Fit.SAME_FILE || (fit == Fit.POSSIBLE && lowestCount(generation) > 0)) {
                return Lineage.of(requireNonNull(origins.get(origin)));
            }
            possible = possible == null && fit == Fit.POSSIBLE ? origin : possible;
        }
        return possible == null ? null : Lineage.of(requireNonNull(origins.get(possible)));
    }

    /** Relays that meet the same new files at the same time choose the same folder. */
    String newOrigin(Generation generation) {
        int taken = origins.keySet().stream()
                .filter(origin -> isOf(generation, origin))
                .mapToInt(OriginChoice::countOf)
                .max()
                .orElse(-1);
        return String.format(
                Locale.ROOT,
                "%s-%04d",
                generation.manifest().firstUuid(),
                Math.max(taken + 1, lowestCount(generation)));
    }

    /** How the store differs from a folder of one of its sources; null if it has been compared with none. */
    @Nullable
    String difference() {
        return difference;
    }

    /** After a break a generation begins at its source's oldest file, which may have expired there. Younger files before it would then lead into a gap. */
    private boolean beginsBelowFloor(Generation generation, String origin) throws IOException {
        return writes
                && !generation.manifest().continuous()
                && !generation.equals(view.generations().get(0))
                && contents.floors()
                        .hasExpired(
                                origin,
                                KeyName.of(view.segments(generation).get(0).name()));
    }

    private boolean comesAgain(Generation generation) {
        return view.generations().stream()
                .anyMatch(later -> later.number() > generation.number()
                        && later.manifest()
                                .firstUuid()
                                .equals(generation.manifest().firstUuid()));
    }

    /** A server's files go on in the same folder only if the relay has been elsewhere in between, with no break. */
    private int lowestCount(Generation generation) {
        int lowest = 0;
        boolean apart = !generation.manifest().continuous();
        List<Generation> generations = view.generations();
        for (int at = generations.indexOf(generation), i = at - 1; i >= 0; i--) {
            Lineage earlier = context.ledger().lineageOf(generations.get(i));
            if (earlier != null && isOf(generation, earlier.origin())) {
                lowest = Math.max(lowest, countOf(earlier.origin()) + (apart || i == at - 1 ? 1 : 0));
            }
            apart |= !generations.get(i).manifest().continuous();
        }
        return lowest;
    }

    private Fit fit(Generation generation, String origin) throws IOException {
        Map<KeyName, Segment> mine = new LinkedHashMap<>();
        view.localSegments().stream()
                .filter(file -> file.generation().equals(generation) && file.damage() == null)
                .forEach(file -> mine.put(KeyName.of(file.name()), file));
        if (mine.isEmpty()) {
            // There is nothing to compare, and a gap is filled only by a file of its time and size.
            return Fit.POSSIBLE;
        }
        Map<String, KeyName> firstOfBase = new LinkedHashMap<>();
        mine.keySet().forEach(name -> firstOfBase.putIfAbsent(name.base(), name));
        Trailer later = null;
        for (KeyName first : firstOfBase.values()) {
            for (FileKey.Kind kind : List.of(FileKey.Kind.PARTS, FileKey.Kind.RECORDS)) {
                List<FileKey> keys = new ArrayList<>(
                        contents.listSomeFrom(kind, origin, first).keys());
                Collections.reverse(keys);
                Trailer shared = firstSound(
                        kind,
                        keys.stream()
                                .filter(key -> mine.containsKey(key.file()))
                                .toList());
                if (shared != null) {
                    return fitByBytes(mine, origin, shared);
                }
                later = later != null ? later : firstSound(kind, keys);
            }
        }
        if (later != null) {
            return fitByOrder(mine, origin, later, true);
        }
        Trailer newest = newestIn(origin);
        if (newest == null) {
            return Fit.POSSIBLE;
        }
        // After a failover the other relay's first objects may land between two of these listings.
        KeyName name = KeyName.of(newest.file());
        KeyName first = firstOfBase.get(name.base());
        return mine.containsKey(name)
                ? fitByBytes(mine, origin, newest)
                : fitByOrder(mine, origin, newest, first != null && first.isBefore(name));
    }

    private Fit fitByBytes(Map<KeyName, Segment> mine, String origin, Trailer shared) throws IOException {
        return isSame(requireNonNull(mine.get(KeyName.of(shared.file()))), origin, shared) ? Fit.SAME_FILE : Fit.NONE;
    }

    private Fit fitByOrder(Map<KeyName, Segment> mine, String origin, Trailer theirs, boolean theirsIsLater)
            throws IOException {
        return isInOrder(List.copyOf(mine.values()), origin, theirs, theirsIsLater) ? Fit.POSSIBLE : Fit.NONE;
    }

    private @Nullable Trailer newestIn(String origin) throws IOException {
        List<FileRun> runs = requireNonNull(origins.get(origin)).runs();
        Trailer newest = null;
        for (int i = runs.size() - 1; i >= 0 && newest == null; i--) {
            newest = ArchiveTip.newestIn(contents, origin, runs.get(i));
        }
        return newest;
    }

    private boolean isSame(Segment file, String origin, Trailer theirs) throws IOException {
        FileIndex index = context.store().reader().index(file);
        boolean same = RunningHash.ofHead(index).equals(theirs.head())
                && (theirs.end() > index.end()
                        || new RunningHash()
                                .upTo(context.store().reader(), file, index, theirs.end())
                                .equals(theirs.endHash()));
        difference = same
                ? difference
                : "the first %d bytes of %s in %s are not those of the store's %s"
                        .formatted(theirs.end(), theirs.file(), origin, file);
        return same;
    }

    /** With no file in common, times and GTIDs must show that both may be of one series of files. */
    private boolean isInOrder(List<Segment> mine, String origin, Trailer theirs, boolean theirsIsLater)
            throws IOException {
        Segment nearest = mine.get(theirsIsLater ? mine.size() - 1 : 0);
        FileIndex index = context.store().reader().index(nearest);
        int order = index.head().description().time().compareTo(theirs.link().begun());
        GtidSet theirsInherited = inherited(requireNonNull(origins.get(origin)).manifest());
        boolean inOrder = theirsIsLater
                ? order <= 0
                        && theirs.logged()
                                .union(theirsInherited)
                                .containsAll(index.head().previousGtids())
                : order >= 0
                        && index.logged()
                                .union(inherited(nearest.generation().manifest()))
                                .containsAll(theirs.logged());
        difference = inOrder
                ? difference
                : "%s in %s and the store's %s cannot be files of one binlog".formatted(theirs.file(), origin, nearest);
        return inOrder;
    }

    /** A generation's first file may omit some of these, and its relay cannot know that they were logged there. */
    private static GtidSet inherited(Manifest manifest) {
        return manifest.continuous() ? manifest.inherited() : GtidSet.EMPTY;
    }

    private @Nullable Trailer firstSound(FileKey.Kind kind, List<FileKey> keys) throws IOException {
        for (FileKey key : keys) {
            try {
                return (kind == FileKey.Kind.PARTS ? contents.open(key) : contents.open(contents.record(key)))
                        .trailer();
            } catch (DamagedObjectException e) {
                context.rejections().reject(e.key(), e);
            }
        }
        return null;
    }

    private static boolean isOf(Generation generation, String origin) {
        return origin.startsWith(generation.manifest().firstUuid() + "-");
    }

    private static int countOf(String origin) {
        return Integer.parseInt(origin.substring(origin.lastIndexOf('-') + 1));
    }
}
