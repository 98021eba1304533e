package io.binlogrelay.server.access;

/** A table or view, spelled as the binlog spells it. */
public record TableName(String database, String table) {
    @Override
    public String toString() {
        return database + "." + table;
    }
}
