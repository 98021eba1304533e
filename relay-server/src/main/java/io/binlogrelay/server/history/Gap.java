package io.binlogrelay.server.history;

import io.binlogrelay.protocol.gtid.GtidSet;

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
}
