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

    /** The spelling that all names have in common which mean the same. */
    public String fold(String name) {
        StringBuilder folded = new StringBuilder(name);
        for (int i = 0; this == INSENSITIVE && i < name.length(); i++) {
            folded.setCharAt(i, Character.toLowerCase(name.charAt(i)));
        }
        return folded.toString();
    }

    /** MySQL lowers each character by itself, which {@link String#toLowerCase} does not do for Greek and Turkish. */
    boolean same(char one, char other) {
        return one == other || (this == INSENSITIVE && Character.toLowerCase(one) == Character.toLowerCase(other));
    }
}
