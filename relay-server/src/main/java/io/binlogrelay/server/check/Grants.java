package io.binlogrelay.server.check;

import io.binlogrelay.server.access.NameCase;
import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What the lines of SHOW GRANTS let an account read. A line that is not understood grants nothing. */
final class Grants {
    /** The quotes depend on sql_mode and sql_quote_show_create. */
    private static final String QUOTED = "`(?:[^`]|``)*+`|\"(?:[^\"]|\"\")*+\"";

    private static final String NAME = "(" + QUOTED + "|[^ .`\"]++)";

    /** A privilege's name, and perhaps its columns. Grants of roles, routines and proxies do not have this form. */
    private static final Pattern LINE = Pattern.compile("(GRANT|REVOKE) ((?:(?! ON )[A-Z_, ]|\\((?:" + QUOTED
            + "|[^)])*+\\))++) ON " + NAME + "\\." + NAME + " (?:TO|FROM) ");

    private static final Pattern COLUMNS = Pattern.compile(" \\((?:" + QUOTED + "|[^)])*+\\)");
    private static final String ANY = "*";

    /** Stands for a filter's star, which of a grant's wildcards only % covers. No name has this character. */
    private static final String ANY_TEXT = "\0";

    private final NameCase names;
    private final List<Database> databases = new ArrayList<>();
    private final List<TableName> tables = new ArrayList<>();
    private final List<TableName> columnTables = new ArrayList<>();
    private final List<String> revoked = new ArrayList<>();
    private boolean global;
    private boolean replicates;

    /** @param nearest the widest pattern of a filter that stays within the grant */
    private record Database(Pattern granted, String nearest) {}

    /** @param partialRevokes the server's setting, under which % and _ in a database's name are no wildcards */
    Grants(List<String> lines, NameCase names, boolean partialRevokes) {
        this.names = names;
        for (String text : lines) {
            Matcher line = LINE.matcher(text);
            if (line.lookingAt()) {
                add(line, partialRevokes);
            }
        }
    }

    /** Whether it may ask the source itself for the whole binlog. */
    boolean replicates() {
        return replicates;
    }

    /** Whether it has SELECT on all databases but the {@link #revoked} ones. */
    boolean isGlobal() {
        return global;
    }

    List<String> revoked() {
        return revoked;
    }

    /** Those of which it may read certain columns, and not whole rows. */
    List<TableName> columnTables() {
        return columnTables;
    }

    /** Whether a grant on a database or on a table covers all that the pattern matches. */
    boolean covers(TablePattern pattern) {
        String database = pattern.database().replace(ANY, ANY_TEXT);
        TableName name = new TableName(pattern.database(), pattern.table());
        return databases.stream()
                        .anyMatch(each -> each.granted().matcher(database).matches())
                || tables.stream()
                        .filter(table -> !table.toString().contains(ANY))
                        .anyMatch(table -> new TablePattern(table.database(), table.table()).matches(name, names));
    }

    /** The grants on databases and tables, as far as a filter can say them. */
    List<TablePattern> asPatterns() {
        List<TablePattern> patterns = new ArrayList<>();
        databases.forEach(database -> patterns.add(new TablePattern(database.nearest(), ANY)));
        tables.forEach(table -> patterns.add(new TablePattern(table.database(), table.table())));
        return patterns.stream().filter(this::covers).toList();
    }

    private void add(Matcher line, boolean partialRevokes) {
        List<String> privileges =
                List.of(COLUMNS.matcher(line.group(2)).replaceAll("()").split(", ?"));
        boolean all = privileges.contains("ALL PRIVILEGES");
        boolean selects = all || privileges.contains("SELECT");
        TableName name = new TableName(unquoted(line.group(3)), unquoted(line.group(4)));
        if (line.group(1).equals("REVOKE")) {
            if (selects) {
                revoked.add(name.database());
            }
        } else if (line.group(3).equals(ANY)) {
            global |= selects;
            replicates |= all || privileges.contains("REPLICATION SLAVE");
        } else if (selects && line.group(4).equals(ANY)) {
            databases.add(database(name.database(), !partialRevokes));
        } else if (selects) {
            tables.add(name);
        } else if (privileges.contains("SELECT()")) {
            columnTables.add(name);
        }
    }

    private Database database(String granted, boolean hasWildcards) {
        StringBuilder regex = new StringBuilder();
        StringBuilder nearest = new StringBuilder();
        for (int at = 0; at < granted.length(); at += Character.charCount(granted.codePointAt(at))) {
            boolean escaped = hasWildcards && granted.charAt(at) == '\\' && at + 1 < granted.length();
            at += escaped ? 1 : 0;
            String letter = Character.toString(granted.codePointAt(at));
            boolean wild = hasWildcards && !escaped;
            if (wild && letter.equals("%")) {
                regex.append(".*");
                nearest.append(ANY);
            } else {
                regex.append(wild && letter.equals("_") ? "[^" + ANY_TEXT + "]" : Pattern.quote(letter));
                nearest.append(letter);
            }
        }
        int flags = names == NameCase.INSENSITIVE ? Pattern.CASE_INSENSITIVE | Pattern.UNICODE_CASE : 0;
        return new Database(Pattern.compile(regex.toString(), flags), nearest.toString());
    }

    private static String unquoted(String name) {
        String quote = name.substring(0, 1);
        return quote.equals("`") || quote.equals("\"")
                ? name.substring(1, name.length() - 1).replace(quote + quote, quote)
                : name;
    }
}
