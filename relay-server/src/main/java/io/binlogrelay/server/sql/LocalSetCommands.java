package io.binlogrelay.server.sql;

import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.Statement;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;

/** The SET commands that were answered locally, kept to bring a source session into the same state. */
final class LocalSetCommands {
    private static final int MAX_COMMANDS = 64;
    private static final int MAX_BYTES = 16 * 1024;

    /** @param independent sets system variables to ASCII constants, so no earlier command changes what it does */
    private record Entry(byte[] sql, boolean independent) {}

    private final List<Entry> entries = new ArrayList<>();

    boolean hasRoomFor(byte[] sql) {
        return entries.size() < MAX_COMMANDS && sizeBytes() + sql.length <= MAX_BYTES;
    }

    int sizeBytes() {
        return entries.stream().mapToInt(entry -> entry.sql().length).sum();
    }

    /** Drops an earlier copy that can no longer matter, so a pool that toggles autocommit never reaches the limits. */
    void add(byte[] sql, Statement.SetVariables set) {
        boolean independent = isIndependent(sql, set);
        for (int i = entries.size() - 1; independent && i >= 0 && entries.get(i).independent(); i--) {
            if (Arrays.equals(entries.get(i).sql(), sql)) {
                entries.remove(i);
                break;
            }
        }
        entries.add(new Entry(sql, independent));
    }

    List<byte[]> drain() {
        List<byte[]> commands = entries.stream().map(Entry::sql).toList();
        entries.clear();
        return commands;
    }

    private static boolean isIndependent(byte[] sql, Statement.SetVariables set) {
        for (byte b : sql) {
            if (b < 0 || b == '\\' || b == '"') {
                return false;
            }
        }
        return set.assignments().stream()
                .allMatch(assignment -> assignment.target() == Statement.Target.SESSION
                        && (assignment.value() == null || assignment.value() instanceof Expression.Literal));
    }
}
