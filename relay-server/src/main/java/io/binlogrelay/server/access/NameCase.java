package io.binlogrelay.server.access;

import java.util.Map;

/** How a source compares the names of databases and tables. */
public enum NameCase {
    /** {@code lower_case_table_names} is 0. */
    SENSITIVE,
    /** {@code lower_case_table_names} is 1 or 2. */
    INSENSITIVE;

    /** @param variables a source's global ones, by lower-case name */
    public static NameCase of(Map<String, String> variables) {
        return variables.getOrDefault("lower_case_table_names", "0").equals("0") ? SENSITIVE : INSENSITIVE;
    }

    /** MySQL lowers each character by itself, which {@link String#toLowerCase} does not do for Greek and Turkish. */
    boolean same(char one, char other) {
        return one == other || (this == INSENSITIVE && Character.toLowerCase(one) == Character.toLowerCase(other));
    }
}
