package io.binlogrelay.server.history;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Something that the source did, or may have done, and that a range of the {@link History} lacks.
 *
 * @param gtids those that are lacking; empty if they are not known
 * @param sentence names it for the operator, without a full stop
 */
public record Gap(Kind kind, GtidSet gtids, String sentence) {
    public enum Kind {
        /** An admin began a generation that does not continue the one before. */
        BREAK,
        DAMAGE,
        /** The source executed these between two files of the range. */
        MISSING,
        /**
         * A source of the range has these, and nothing shows since when. Most often it was loaded from a backup before
         * its first stored file.
         */
        UNLOGGED
    }

    /** For a transaction that was not found: a sentence on the missing file that may hold it; null if none may. */
    public static @Nullable String hiding(StoreView view, Gtid gtid) {
        List<Segment> missing = view.damaged().stream()
                .filter(file -> file.place() == Place.MISSING)
                .toList();
        return missing.isEmpty() || !view.executed().contains(gtid)
                ? null
                : "%s is in no file that can be read. %s%s is neither on the disk nor in the archive"
                        .formatted(
                                gtid,
                                missing.get(0),
                                missing.size() > 1 ? ", like " + (missing.size() - 1) + " more," : "");
    }
}
