package io.binlogrelay.storage.recovery;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.IndexFile;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.FoundFile;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Works out {@link SegmentLink#omitted} for files whose link is missing or damaged. If those GTIDs were forgotten, a
 * client that lacks them would skip them. Three things can still show them: the file before, the file's own saved
 * index, and the next sound link.
 */
final class LostLinks {
    interface Scans {
        /** Of the file's sound part. Null if the file is missing, or has no sound head. */
        @Nullable
        FileIndex indexOf(FoundFile file) throws IOException;
    }

    private final DataFolder folder;
    private final Scans scans;

    LostLinks(DataFolder folder, Scans scans) {
        this.folder = folder;
        this.scans = scans;
    }

    /**
     * Returns {@code file} with what its own saved index and the file before it show.
     *
     * @param before null for the oldest file
     */
    FoundFile following(@Nullable FoundFile before, FoundFile file) throws IOException {
        if (file.link() != null) {
            return file;
        }
        FileIndex own = savedIndex(file);
        GtidSet earlier = own == null ? GtidSet.EMPTY : own.head().previousGtids();
        if (before != null && before.generation().equals(file.generation())) {
            earlier = earlier.union(before.omitted())
                    .union(logged(scans.indexOf(before)))
                    .union(logged(savedIndex(before)));
        }
        return file.omitting(earlier);
    }

    /**
     * Returns the files with what later links show. A GTID that such a link lists, and that no file up to it holds, is
     * from an earlier file. If damage hides that a file holds one, it counts as earlier too: a client may then be
     * refused without need, but none skips a transaction.
     *
     * @param files oldest first
     */
    List<FoundFile> withLaterLinks(List<FoundFile> files) throws IOException {
        List<FoundFile> mended = new ArrayList<>(files);
        GtidSet earlier = GtidSet.EMPTY;
        int linked = files.size() - 1;
        for (int at = files.size() - 2; at >= 0; at--) {
            FoundFile file = files.get(at);
            FoundFile next = files.get(at + 1);
            if (file.link() != null || !file.generation().equals(next.generation())) {
                earlier = GtidSet.EMPTY;
                continue;
            }
            if (next.link() != null) {
                linked = at + 1;
                earlier = next.omitted();
            }
            if (earlier.isEmpty()) {
                continue;
            }
            FileIndex saved = savedIndex(file);
            FileIndex index = saved != null ? saved : scanIfAllowed(file);
            earlier = index == null ? earlier : earlier.minus(index.gtids());
            // A saved index has the earlier GTIDs exactly.
            if (saved == null) {
                boolean whole = index != null && index.end() == file.sizeBytes();
                // A link that was written again lists all earlier GTIDs, and so all that this file's damage hides.
                earlier = whole ? earlier : earlier.minus(previousGtidsOf(files.get(linked)));
                mended.set(at, file.omitting(file.omitted().union(earlier)));
            }
        }
        return mended;
    }

    private GtidSet previousGtidsOf(FoundFile file) throws IOException {
        FileIndex index = scanIfAllowed(file);
        return index == null ? GtidSet.EMPTY : index.head().previousGtids();
    }

    private @Nullable FileIndex scanIfAllowed(FoundFile file) throws IOException {
        try {
            return scans.indexOf(file);
        } catch (AccessDeniedException e) {
            return null; // Its first reader reports that, and has the file fetched again.
        }
    }

    private static GtidSet logged(@Nullable FileIndex index) {
        return index == null ? GtidSet.EMPTY : index.logged();
    }

    /** It outlives damage to the file. Null if there is none to be read. */
    private @Nullable FileIndex savedIndex(FoundFile file) {
        try {
            byte[] bytes = folder.disk().readAll(DataFolder.indexOf(folder.binlog(file)));
            return bytes == null ? null : IndexFile.decode(bytes);
        } catch (IOException e) {
            return null;
        }
    }
}
