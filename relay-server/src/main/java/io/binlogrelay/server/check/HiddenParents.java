package io.binlogrelay.server.check;

import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TableName;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;

/**
 * Finds allowed tables whose foreign keys lead to tables that the filter hides. Before MySQL 9.6 a cascade is not logged:
 * a replica repeats it from the parent's change, which such an account never gets.
 */
final class HiddenParents {
    /** A user sees the keys of the tables on which it has some privilege. */
    static final String QUERY =
            "SELECT DISTINCT table_schema, table_name, referenced_table_schema, referenced_table_name"
                    + " FROM information_schema.key_column_usage WHERE referenced_table_name IS NOT NULL LIMIT 100000";

    private static final int MAX_LISTED = 5;

    record ForeignKey(TableName child, TableName parent) {}

    private HiddenParents() {}

    static Optional<CheckResult> judge(String user, TableFilter filter, List<ForeignKey> keys, NameCase names) {
        List<ForeignKey> crossing = keys.stream()
                .filter(key -> filter.allows(key.child(), names) && !filter.allows(key.parent(), names))
                .toList();
        if (crossing.isEmpty()) {
            return Optional.empty();
        }
        String listed = crossing.stream()
                .limit(MAX_LISTED)
                .map(key -> key.child() + " -> " + key.parent())
                .collect(Collectors.joining(", ", "", crossing.size() > MAX_LISTED ? ", ..." : ""));
        return Optional.of(CheckResult.warning(
                "account " + user + " gets tables with foreign keys to tables that it does not get: " + listed
                        + ". Changes that cascade from those may never reach it",
                "allow the parent tables too. If no key cascades, it is enough to drop the keys on its replicas"));
    }
}
