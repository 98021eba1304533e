package io.binlogrelay.server.access;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** An entry in an account's list of allowed or excluded tables. In either part, {@code *} stands for any text. */
public record TablePattern(String database, String table) {
    private static final int MAX_NAME_CHARS = 64;
    private static final char ANY = '*';

    private static final String BARE = "[\\w$*\\-[^\\p{ASCII}\\p{Z}\\p{C}]]++";
    private static final String PART = "(" + BARE + "|`(?:[^`\\p{Cc}]|``){1," + 2 * MAX_NAME_CHARS + "}+`)";
    private static final Pattern FORM = Pattern.compile(PART + "\\." + PART);

    /** @throws IllegalArgumentException with advice for the operator */
    public static TablePattern parse(String text) {
        Matcher parts = FORM.matcher(text.strip());
        if (!parts.matches()) {
            // Taken as a letter, MySQL's own wildcard would make an exclusion match nothing.
            throw new IllegalArgumentException(
                    text.contains("%") || text.contains("?")
                            ? "the only wildcard is *, as in \"shop.order_*\"; put a name with % or ? in `backticks`"
                            : "must be one database.table, such as \"shop.orders\", \"shop.order_*\" or \"shop.*\";"
                                    + " put a name with a dot, a space or another sign in `backticks`");
        }
        return new TablePattern(name(parts.group(1)), name(parts.group(2)));
    }

    public boolean matches(TableName name, NameCase names) {
        return matches(database, name.database(), names) && matches(table, name.table(), names);
    }

    boolean matchesDatabase(String name, NameCase names) {
        return matches(database, name, names);
    }

    /** Whether this matches all that the other matches. Only a star matches a star, so the other can serve as a name. */
    boolean covers(TablePattern other, NameCase names) {
        return matches(new TableName(other.database, other.table), names);
    }

    @Override
    public String toString() {
        return quoted(database) + "." + quoted(table);
    }

    private static String quoted(String name) {
        return name.matches(BARE) ? name : "`" + name.replace("`", "``") + "`";
    }

    private static String name(String part) {
        String name =
                part.startsWith("`") ? part.substring(1, part.length() - 1).replace("``", "`") : part;
        if (name.chars().filter(letter -> letter != ANY).count() > MAX_NAME_CHARS) {
            throw new IllegalArgumentException("has a name of over " + MAX_NAME_CHARS + " characters, MySQL's limit");
        }
        return name;
    }

    /** It only ever goes back to the last star, so its time is at most pattern times name. */
    private static boolean matches(String pattern, String name, NameCase names) {
        int p = 0;
        int afterStar = -1;
        int starTakesUpTo = 0;
        for (int n = 0; n < name.length(); ) {
            if (p < pattern.length() && pattern.charAt(p) == ANY) {
                afterStar = ++p;
                starTakesUpTo = n;
            } else if (p < pattern.length() && names.same(pattern.charAt(p), name.charAt(n))) {
                p++;
                n++;
            } else if (afterStar >= 0) {
                p = afterStar;
                n = ++starTakesUpTo;
            } else {
                return false;
            }
        }
        while (p < pattern.length() && pattern.charAt(p) == ANY) {
            p++;
        }
        return p == pattern.length();
    }
}
