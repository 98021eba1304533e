package io.binlogrelay.server.access;

/** How a source compares the names of databases and tables. */
public enum NameCase {
    /** {@code lower_case_table_names} is 0. */
    SENSITIVE,
    /** {@code lower_case_table_names} is 1 or 2. */
    INSENSITIVE;

    /** MySQL lowers each character by itself, which {@link String#toLowerCase} does not do for Greek and Turkish. */
    boolean same(char one, char other) {
        return one == other || (this == INSENSITIVE && Character.toLowerCase(one) == Character.toLowerCase(other));
    }
}
