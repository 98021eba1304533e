package io.binlogrelay.server.archive.format;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.object.StoredObject;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * The commit of a closed file: its object has been read back and is whole. It also has what a lookup needs in order to
 * choose a file. GTID sets stay text, since most records are never asked for them.
 *
 * @param file the source's name
 * @param nextFile the origin's file that follows; null if the writer's generation ended here. The origin's file may then
 *     have gone on beyond {@code size}
 * @param begun the time in the file's Format_description, in seconds since 1970
 * @param writer the server_id of the relay that wrote the record
 */
public record FileRecord(
        String origin,
        String file,
        long size,
        String sha256,
        String object,
        long objectSize,
        long trailerOffset,
        @Nullable String previousFile,
        long previousSize,
        @Nullable String nextFile,
        long begun,
        String omittedGtids,
        String previousGtids,
        String gtids,
        boolean anonymous,
        @Nullable String rotatesTo,
        long earliestCommitMicros,
        long latestCommitMicros,
        long lastCommitMillis,
        long writer) {

    /** @param index of the closed file, as the store's reader gives it */
    public static FileRecord of(
            String origin,
            Segment file,
            FileIndex index,
            String sha256,
            StoredObject object,
            long earliestMicros,
            long writer) {
        FileFacts facts = FileFacts.of(index);
        SegmentLink link = linkOf(file, index);
        Position previous = link.previousEnd();
        return new FileRecord(
                origin,
                file.name(),
                file.size(),
                sha256,
                object.key(),
                object.sizeBytes(),
                object.trailerOffset(),
                previous == null ? null : previous.file(),
                previous == null ? 0 : previous.offset(),
                file.endsGeneration() ? null : requireNonNull(file.next()).name(),
                index.head().description().time().getEpochSecond(),
                link.omitted().toString(),
                facts.previousGtids().toString(),
                facts.gtids().toString(),
                facts.anonymous(),
                facts.rotatesTo(),
                earliestMicros,
                CommitTimes.of(index).latestMicros(),
                facts.lastCommit().toEpochMilli(),
                writer);
    }

    /**
     * The trailer of an object that holds the file from {@code start} to the index's end.
     *
     * @param kept the index to put into it; null for a part
     */
    public static Trailer trailerOf(
            String origin,
            Segment file,
            FileIndex index,
            long start,
            String startHash,
            String endHash,
            @Nullable FileIndex kept) {
        return new Trailer(
                origin,
                file.name(),
                linkOf(file, index),
                start,
                index.end(),
                startHash,
                endHash,
                RunningHash.ofHead(index),
                index.logged(),
                kept);
    }

    /** The file's link, or what can be said without it. */
    public static SegmentLink linkOf(Segment file, FileIndex index) {
        SegmentLink link = file.link();
        return link != null
                ? link
                : new SegmentLink(
                        null, 0, index.head().description().time(), index.head().previousGtids());
    }

    public StoredObject stored() {
        return new StoredObject(object, objectSize, trailerOffset);
    }

    public SegmentLink link() {
        return new SegmentLink(
                previousFile == null ? null : new Position(previousFile, previousSize),
                0,
                Instant.ofEpochSecond(begun),
                GtidSet.parse(omittedGtids));
    }

    public FileFacts facts() {
        return new FileFacts(
                GtidSet.parse(previousGtids),
                GtidSet.parse(gtids),
                anonymous,
                rotatesTo,
                Instant.ofEpochMilli(lastCommitMillis));
    }

    /** Whether the origin's file is known to end at {@code size}. */
    public boolean isWhole() {
        return nextFile != null || rotatesTo != null;
    }

    /** For two records of the same bytes. A relay that began at the file, or failed over at its end, knows less of it. */
    public boolean saysMoreThan(FileRecord other) {
        return (nextFile != null && other.nextFile == null)
                || (previousFile != null && other.previousFile == null)
                || !GtidSet.parse(other.previousGtids).containsAll(GtidSet.parse(previousGtids));
    }

    /** This record, with what another of the same bytes knows besides. */
    public FileRecord completedBy(FileRecord other) {
        if (!other.saysMoreThan(this)) {
            return this;
        }
        FileRecord linked = previousFile != null ? this : other;
        return knowing(
                linked,
                nextFile != null ? nextFile : other.nextFile,
                GtidSet.parse(other.omittedGtids),
                GtidSet.parse(other.previousGtids));
    }

    /** This record, for a file before which the server had also logged those GTIDs. */
    public FileRecord after(GtidSet logged) {
        return knowing(this, nextFile, logged, logged);
    }

    private FileRecord knowing(FileRecord linked, @Nullable String next, GtidSet omitted, GtidSet previous) {
        return new FileRecord(
                origin,
                file,
                size,
                sha256,
                object,
                objectSize,
                trailerOffset,
                linked.previousFile,
                linked.previousSize,
                next,
                begun,
                GtidSet.parse(omittedGtids).union(omitted).toString(),
                GtidSet.parse(previousGtids).union(previous).toString(),
                gtids,
                anonymous,
                rotatesTo,
                earliestCommitMicros,
                latestCommitMicros,
                lastCommitMillis,
                writer);
    }

    /** This record for another copy of the same bytes. */
    public FileRecord at(StoredObject copy) {
        return new FileRecord(
                origin,
                file,
                size,
                sha256,
                copy.key(),
                copy.sizeBytes(),
                copy.trailerOffset(),
                previousFile,
                previousSize,
                nextFile,
                begun,
                omittedGtids,
                previousGtids,
                gtids,
                anonymous,
                rotatesTo,
                earliestCommitMicros,
                latestCommitMicros,
                lastCommitMillis,
                writer);
    }
}
