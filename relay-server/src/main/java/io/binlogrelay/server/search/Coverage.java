package io.binlogrelay.server.search;

import java.util.List;

/**
 * What a search could not see into.
 *
 * @param unknown how many transactions of the range have a change that may be to any table
 * @param gaps sentences for the operator, each on something that the range lacks
 * @param damaged whether part of a stored file could not be read
 * @param saved false if the summary had to be extended, and could not be saved
 */
public record Coverage(long unknown, List<String> gaps, boolean damaged, boolean saved) {
    /** Of a transaction that counts as {@link #unknown}. */
    public static final String UNKNOWN_MEANS = "statement-format DML or something else whose tables cannot be told";
}
