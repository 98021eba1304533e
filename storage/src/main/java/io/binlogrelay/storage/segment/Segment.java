package io.binlogrelay.storage.segment;

import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import java.nio.file.Path;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/** One mirrored file. Thread-safe, and no method waits. Its bytes are read through {@link SegmentReader}. */
public final class Segment {
    public static final long UNKNOWN_SIZE = -1;

    /**
     * Some of the file is wrong or missing.
     *
     * @param lost the source cannot supply it again; false while that is still to be tried
     */
    public record Damage(BinlogFault fault, boolean lost) {}

    private final Generation generation;
    private final String name;
    private final String servedName;

    public volatile @Nullable SegmentLink link;

    /** As in the link; where that is missing, as in those of the files with the same base name. */
    public volatile int series;

    public volatile @Nullable Segment next;
    public volatile long finalSize = UNKNOWN_SIZE;

    /** Set while this is the active file. Closing sets {@code finalSize} and {@code next}, then clears this. */
    public volatile @Nullable FileIndex liveIndex;

    public volatile @Nullable Damage damage;
    public volatile boolean purged;

    public Segment(Generation generation, String name) {
        this.generation = generation;
        this.name = name;
        this.servedName = generation.servedName(name);
    }

    public Generation generation() {
        return generation;
    }

    /** The source's name for it. */
    public String name() {
        return name;
    }

    public String servedName() {
        return servedName;
    }

    /** The visible end of the active file, the final size of any other; 0 for a damaged file of unknown size. */
    public long size() {
        FileIndex index = liveIndex;
        return index != null ? index.end() : Math.max(0, finalSize);
    }

    /** The file after this one, maybe in the next generation. Once it is set, {@link #size} is final. */
    public @Nullable Segment next() {
        return next;
    }

    /** When the source went on to the next file; null for the active file, or if the link is missing. */
    public @Nullable Instant closedAt() {
        Segment successor = next;
        SegmentLink itsLink = successor == null ? null : successor.link;
        return itsLink == null ? null : itsLink.begun();
    }

    public @Nullable Damage damage() {
        return damage;
    }

    /** Whether the file is damaged, and fetching it again is still to be tried. */
    public boolean awaitsRepair() {
        Damage found = damage;
        return found != null && !found.lost();
    }

    public boolean isPurged() {
        return purged;
    }

    /** Whether the index covers all that this file should hold, so that a reader may go on to the next. */
    public boolean endsAt(long offset) {
        return finalSize == offset;
    }

    public void link(@Nullable SegmentLink newLink) {
        link = newLink;
        if (newLink != null) {
            series = newLink.series();
        }
    }

    public Path path() {
        return generation.folder().resolve(name);
    }

    public Path sideFile(String suffix) {
        return generation.folder().resolve(name + suffix);
    }

    public Path linkPath() {
        return sideFile(".link");
    }

    public Path indexPath() {
        return sideFile(".idx");
    }

    @Override
    public String toString() {
        return servedName;
    }
}
