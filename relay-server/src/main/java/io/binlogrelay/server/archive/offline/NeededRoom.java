package io.binlogrelay.server.archive.offline;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.reason.Causes;
import io.binlogrelay.storage.disk.Disk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BinaryOperator;

/** Tells an operator how much room the files take that a command has to rebuild from the bucket. */
final class NeededRoom {
    private static final long NEARLY_FULL_BYTES = 1 << 20;

    private NeededRoom() {}

    /** Returns the failure itself, unless its cause is a lack of room in that folder. Waits for the bucket. */
    static IOException explain(IOException failure, Disk disk, Path dir, BucketContents contents) {
        try {
            if (failure instanceof BucketException || !(saysFull(failure) || disk.freeBytes(dir) < NEARLY_FULL_BYTES)) {
                return failure;
            }
            return new IOException(
                    "%s has too little room for the archive's newest files, which take %s or a little more. Set TMPDIR to a folder with that much"
                            .formatted(dir.getParent(), Units.formatSize(of(contents))),
                    failure);
        } catch (IOException e) {
            failure.addSuppressed(e);
            return failure;
        }
    }

    /** The system's words may be in another language, which is why the free space is looked at too. */
    private static boolean saysFull(Throwable failure) {
        return Causes.of(failure).all().stream()
                .anyMatch(cause -> String.valueOf(cause.getMessage())
                        .matches("(?is).*(no space left|quota exceeded|file too large).*"));
    }

    /** The newest file, and every other that has only parts. */
    private static long of(BucketContents contents) throws IOException {
        Map<List<Object>, Long> sizes = new HashMap<>();
        for (ArchivedHistory history : contents.histories()) {
            ArchiveTip tip = ArchiveTip.of(contents, history);
            if (tip != null) {
                Trailer newest = tip.trailer();
                sizes.merge(List.of(newest.origin(), KeyName.of(newest.file())), newest.end(), Math::max);
            }
        }
        Map<List<Object>, FileKey> furthest = new HashMap<>();
        for (FileKey part : contents.listAll(FileKey.Kind.PARTS, "")) {
            furthest.merge(
                    List.of(part.origin(), part.file()),
                    part,
                    BinaryOperator.maxBy(Comparator.comparingLong(FileKey::end)));
        }
        for (FileKey part : furthest.values()) {
            if (contents.listOf(FileKey.Kind.RECORDS, part.origin(), part.file())
                    .isEmpty()) {
                sizes.merge(List.of(part.origin(), part.file()), part.end(), Math::max);
            }
        }
        return sizes.values().stream().mapToLong(Long::longValue).sum();
    }
}
