package io.binlogrelay.server.http;

import io.binlogrelay.server.search.BusiestTables;
import io.binlogrelay.server.search.Wording;
import java.net.InetAddress;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The busiest tables in /status.json. The times are null unless they have been counted. */
record TablesReport(
        String state,
        @Nullable String since,
        @Nullable String until,
        long sizeBytes,
        int tableCount,
        List<Load> tables,
        @Nullable String note) {

    /** @param name as the commands print it */
    record Load(String name, long sizeBytes, long rows, long transactions) {}

    /** On a port that others can reach without a login, nothing is shown, nor counted. */
    static TablesReport of(InetAddress bound, boolean hasLogin, Supplier<BusiestTables.@Nullable Counted> busiest) {
        boolean mayShow = hasLogin || bound.isLoopbackAddress();
        BusiestTables.Counted counted = mayShow ? busiest.get() : null;
        if (counted == null) {
            return new TablesReport(mayShow ? "counting" : "hidden", null, null, 0, 0, List.of(), null);
        }
        return new TablesReport(
                "counted",
                StatusDocument.format(counted.since()),
                StatusDocument.format(counted.until()),
                counted.bytes(),
                counted.tableCount(),
                counted.tables().stream()
                        .map(load ->
                                new Load(Wording.name(load.table()), load.bytes(), load.rows(), load.transactions()))
                        .toList(),
                counted.note());
    }
}
