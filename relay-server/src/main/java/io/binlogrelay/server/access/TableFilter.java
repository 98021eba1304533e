package io.binlogrelay.server.access;

import java.util.Set;

/**
 * The tables that an account may read. The order of the patterns plays no part, so accounts that list the same ones have
 * equal filters.
 *
 * @param tables empty for all
 * @param excluded outranks {@code tables}
 */
public record TableFilter(Set<TablePattern> tables, Set<TablePattern> excluded, Unfilterable unfilterable) {
    public static final TableFilter NONE = new TableFilter(Set.of(), Set.of(), Unfilterable.STOP);

    /** What becomes of a statement that names both allowed and other tables, or whose tables cannot be told. */
    public enum Unfilterable {
        STOP,
        WITHHOLD
    }

    /** False for an account that gets the stored bytes untouched. */
    public boolean restricts() {
        return !tables.isEmpty() || !excluded.isEmpty();
    }

    public boolean allows(TableName name, NameCase names) {
        return (tables.isEmpty() || tables.stream().anyMatch(pattern -> pattern.matches(name, names)))
                && excluded.stream().noneMatch(pattern -> pattern.matches(name, names));
    }

    /** Whether the database could hold an allowed table. */
    public boolean allowsDatabase(String database, NameCase names) {
        return tables.isEmpty()
                ? !excludesAll(new TablePattern(database, "*"), names)
                : tables.stream()
                        .anyMatch(pattern -> pattern.matchesDatabase(database, names)
                                && !excludesAll(new TablePattern(database, pattern.table()), names));
    }

    /** True only if the patterns show that this allows all that the other allows, on any source. */
    boolean covers(TableFilter other) {
        if (!other.restricts()) {
            return !restricts();
        }
        boolean namesAll = tables.isEmpty()
                || (!other.tables.isEmpty()
                        && other.tables.stream()
                                .allMatch(theirs ->
                                        tables.stream().anyMatch(ours -> ours.covers(theirs, NameCase.SENSITIVE))));
        return namesAll && excluded.stream().allMatch(ours -> other.excludesAll(ours, NameCase.SENSITIVE));
    }

    private boolean excludesAll(TablePattern candidates, NameCase names) {
        return excluded.stream().anyMatch(pattern -> pattern.covers(candidates, names));
    }
}
