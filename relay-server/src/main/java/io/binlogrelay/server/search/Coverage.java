package io.binlogrelay.server.search;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What a search could not see into.
 *
 * @param unknown how many transactions of the range have a change that may be to any table
 * @param gaps sentences for the operator, each on something that the range lacks
 * @param damaged whether part of a stored file could not be read
 * @param saved false if the summary had to be extended, and could not be saved
 * @param reach null if the store is empty
 */
public record Coverage(
        long unknown,
        List<String> gaps,
        boolean damaged,
        boolean saved,
        @Nullable Reach reach) {
    /**
     * Where a search ended: at the store's end, or at the first match beyond its limit.
     *
     * @param time of the commit there; of the file's beginning if it has no transaction yet
     */
    public record Reach(String file, long position, Instant time) {}

    /** Of a transaction that counts as {@link #unknown}. */
    public static final String UNKNOWN_MEANS = "statement-format DML or something else whose tables cannot be told";

    public String howFar() {
        return reach == null
                ? "The store is empty"
                : "Searched up to %s:%d, logged %s"
                        .formatted(reach.file(), reach.position(), Wording.time(reach.time()));
    }
}
