package io.binlogrelay.server.check;

import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import java.util.Collection;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * The source's grants do not limit a stream. This compares them with an account's filter, pattern by pattern, so a table
 * that does not exist yet counts too.
 */
final class StreamBeyondGrants {
    private static final TablePattern EVERY_TABLE = new TablePattern("*", "*");
    private static final int MAX_LISTED = 5;

    private final TableFilter filter;
    private final Grants grants;
    private final NameCase names;

    private StreamBeyondGrants(TableFilter filter, Grants grants, NameCase names) {
        this.filter = filter;
        this.grants = grants;
        this.names = names;
    }

    static CheckResult judge(String user, String sourceUser, Access access, Grants grants, NameCase names) {
        if (grants.replicates() && !access.covers(Access.EVERYTHING)) {
            return CheckResult.warning(
                    "account " + user + " may not read the whole binlog, but its SQL passes through as " + sourceUser
                            + ", which has REPLICATION SLAVE. With that the source shows all events, also to a stored procedure",
                    "give it a source_user without that right; its stream comes from the relay. Do not revoke the right from the user under [source], or from one that replicas use");
        }
        if (!access.dump()) {
            return CheckResult.ok(user + " gets no stream");
        }
        if (grants.replicates()) {
            return CheckResult.ok(
                    sourceUser + " has REPLICATION SLAVE, so the source itself would stream everything to it");
        }
        return new StreamBeyondGrants(access.filter(), grants, names).judge(user, sourceUser);
    }

    private CheckResult judge(String user, String sourceUser) {
        List<TablePattern> beyond = streamed()
                .flatMap(this::outsideGlobalGrant)
                .filter(pattern -> !isExcluded(pattern) && !grants.covers(pattern))
                .distinct()
                .toList();
        if (beyond.isEmpty()) {
            return CheckResult.ok(user + " can stream only tables that " + sourceUser + " may SELECT");
        }
        List<TableName> byColumn = grants.columnTables().stream()
                .filter(table -> beyond.stream().anyMatch(pattern -> pattern.matches(table, names)))
                .toList();
        String text = "account %s can stream more than its pass-through grants allow: %s lacks SELECT on %s"
                .formatted(user, sourceUser, listed(beyond));
        String columns =
                ". A stream has whole rows, so its grant on columns of " + listed(byColumn) + " does not count";
        return CheckResult.warning(byColumn.isEmpty() ? text : text + columns, fix(beyond));
    }

    private Stream<TablePattern> streamed() {
        return filter.tables().isEmpty() ? Stream.of(EVERY_TABLE) : sorted(filter.tables());
    }

    private Stream<TablePattern> outsideGlobalGrant(TablePattern pattern) {
        return grants.isGlobal()
                ? grants.revoked().stream().flatMap(database -> common(pattern, new TablePattern(database, "*")))
                : Stream.of(pattern);
    }

    private boolean isExcluded(TablePattern pattern) {
        TableName name = new TableName(pattern.database(), pattern.table());
        return filter.excluded().stream().anyMatch(excluded -> excluded.matches(name, names));
    }

    /** It only narrows the filter: a granted table that the account cannot stream now stays out. */
    private String fix(List<TablePattern> beyond) {
        String lead = "in its [[accounts]] block, set dump = false if it needs no stream, or:\n";
        if (grants.isGlobal()) {
            return lead + line("exclude_tables", Stream.concat(sorted(filter.excluded()), beyond.stream()));
        }
        List<TablePattern> granted = grants.asPatterns();
        List<TablePattern> kept = streamed()
                .flatMap(pattern -> grants.covers(pattern)
                        ? Stream.of(pattern)
                        : granted.stream().flatMap(grant -> common(pattern, grant)))
                .filter(pattern -> !isExcluded(pattern))
                .toList();
        return kept.isEmpty()
                ? "grant SELECT on the tables that it is meant to stream, or in its [[accounts]] block set:\ndump = false"
                : lead + line("tables", kept.stream());
    }

    /** What both match, if in each part one of them lies within the other. */
    private Stream<TablePattern> common(TablePattern one, TablePattern other) {
        return narrower(one.database(), other.database())
                .flatMap(database ->
                        narrower(one.table(), other.table()).map(table -> new TablePattern(database, table)))
                .stream();
    }

    private Optional<String> narrower(String one, String other) {
        if (includes(other, one)) {
            return Optional.of(one);
        }
        return includes(one, other) ? Optional.of(other) : Optional.empty();
    }

    private boolean includes(String wide, String narrow) {
        return new TablePattern(wide, "*").matches(new TableName(narrow, ""), names);
    }

    private static Stream<TablePattern> sorted(Collection<TablePattern> patterns) {
        return patterns.stream().sorted(Comparator.comparing(TablePattern::toString));
    }

    private static String line(String key, Stream<TablePattern> patterns) {
        return patterns.distinct()
                .map(pattern -> '"' + pattern.toString().replace("\\", "\\\\").replace("\"", "\\\"") + '"')
                .collect(Collectors.joining(", ", key + " = [", "]"));
    }

    private static String listed(List<?> all) {
        String first = all.stream().limit(MAX_LISTED).map(Object::toString).collect(Collectors.joining(", "));
        return all.size() > MAX_LISTED ? first + " and " + (all.size() - MAX_LISTED) + " more" : first;
    }
}
