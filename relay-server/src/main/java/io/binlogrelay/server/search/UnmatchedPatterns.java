package io.binlogrelay.server.search;

import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/** The patterns that no table has matched so far. A misspelt one must not pass for an untouched table. Not thread-safe. */
final class UnmatchedPatterns {
    private final Map<TablePattern, TableFilter> unmatched = new HashMap<>();
    private final Map<TablePattern, TableName> inOtherCase = new HashMap<>();

    UnmatchedPatterns(Set<TablePattern> patterns) {
        patterns.forEach(pattern ->
                unmatched.put(pattern, new TableFilter(Set.of(pattern), Set.of(), TableFilter.Unfilterable.STOP)));
    }

    boolean isEmpty() {
        return unmatched.isEmpty();
    }

    /** @param table one that the caller may see, since a note may name it */
    void meet(TableName table, NameCase names) {
        unmatched.values().removeIf(filter -> filter.allows(table, names));
        unmatched.forEach((pattern, filter) -> {
            if (filter.allows(table, NameCase.INSENSITIVE)) {
                inOtherCase.putIfAbsent(pattern, table);
            }
        });
    }

    List<String> notes() {
        return unmatched.keySet().stream().map(this::note).sorted().toList();
    }

    private String note(TablePattern pattern) {
        TableName similar = inOtherCase.get(pattern);
        return "No change in the range names a table that matches " + pattern
                + (similar == null ? "" : "; " + Wording.name(similar) + " differs only in case");
    }
}
