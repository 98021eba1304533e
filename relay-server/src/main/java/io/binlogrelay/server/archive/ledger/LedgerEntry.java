package io.binlogrelay.server.archive.ledger;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.time.Instant;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * What is in memory of one closed file. The rest of its record stays on disk.
 *
 * @param size 0 if it is not known
 * @param nextFile the generation's next file; null if the generation ended in this one, which may have gone on beyond {@code size}
 * @param times null for a gap, which has no record
 */
public record LedgerEntry(
        int generation,
        String file,
        long size,
        @Nullable SegmentLink link,
        @Nullable String nextFile,
        @Nullable CommitTimes times) {

    public boolean isRecorded() {
        return times != null;
    }

    static LedgerEntry of(int generation, FileRecord record) {
        return new LedgerEntry(
                generation,
                record.file(),
                record.size(),
                record.link(),
                record.nextFile() != null ? record.nextFile() : record.rotatesTo(),
                new CommitTimes(record.earliestCommitMicros(), record.latestCommitMicros()));
    }

    static LedgerEntry ofGap(Segment file) {
        String next = file.endsGeneration() ? null : requireNonNull(file.next()).name();
        return new LedgerEntry(file.generation().number(), file.name(), file.size(), file.link(), next, null);
    }

    void writeTo(DataOutputStream out) throws IOException {
        out.writeInt(generation);
        out.writeUTF(file);
        out.writeLong(size);
        out.writeUTF(Objects.requireNonNullElse(nextFile, ""));
        out.writeBoolean(link != null);
        if (link != null) {
            Position previous = link.previousEnd();
            out.writeUTF(previous == null ? "" : previous.file());
            out.writeLong(previous == null ? 0 : previous.offset());
            out.writeLong(link.begun().getEpochSecond());
            byte[] omitted =
                    link.omitted().isEmpty() ? new byte[0] : link.omitted().encode();
            out.writeInt(omitted.length);
            out.write(omitted);
        }
        out.writeBoolean(times != null);
        if (times != null) {
            out.writeLong(times.earliestMicros());
            out.writeLong(times.latestMicros());
        }
    }

    static LedgerEntry readFrom(DataInputStream in) throws IOException {
        int generation = in.readInt();
        String file = in.readUTF();
        long size = in.readLong();
        String next = in.readUTF();
        SegmentLink link = null;
        if (in.readBoolean()) {
            Position previous = new Position(in.readUTF(), in.readLong());
            Instant begun = Instant.ofEpochSecond(in.readLong());
            byte[] omitted = in.readNBytes(in.readInt());
            link = new SegmentLink(
                    previous.file().isEmpty() ? null : previous,
                    0,
                    begun,
                    omitted.length == 0 ? GtidSet.EMPTY : GtidSet.decode(omitted, 0, omitted.length));
        }
        CommitTimes times = in.readBoolean() ? new CommitTimes(in.readLong(), in.readLong()) : null;
        return new LedgerEntry(generation, file, size, link, next.isEmpty() ? null : next, times);
    }

    /** This entry with the objects that {@code before} has too, since 100,000 entries may be in memory. */
    LedgerEntry sharingWith(@Nullable LedgerEntry before) {
        if (before == null || link == null) {
            return this;
        }
        Position previous = link.previousEnd();
        GtidSet omitted = before.link != null && before.link.omitted().equals(link.omitted())
                ? before.link.omitted()
                : link.omitted();
        SegmentLink shared = new SegmentLink(
                previous != null && previous.file().equals(before.file)
                        ? new Position(before.file, previous.offset())
                        : previous,
                0,
                link.begun(),
                omitted);
        return new LedgerEntry(
                generation,
                file.equals(before.nextFile) ? requireNonNull(before.nextFile) : file,
                size,
                shared,
                nextFile,
                times);
    }
}
