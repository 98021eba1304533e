package io.binlogrelay.server.limits;

import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.Units;
import org.jspecify.annotations.Nullable;

/**
 * What is left for clients once the store, the source and the HTTP port have what they need. However many clients come,
 * those that are past these limits get error 1040, and the rest of the relay goes on.
 *
 * <p>Of the heap beside {@code cache_size}, a quarter each goes to connections, to their GTID sets and to their commands.
 * The last quarter is for indexes, reports and the garbage collector.
 *
 * @param connections on the MySQL port
 * @param sockets on the MySQL port: the connections, and those that are open only to be told 1040
 * @param dumpFiles binlog files that dumps keep open while they catch up
 * @param gtidSetBytes for the sets of all running dumps
 * @param commandBytes for all unfinished commands, unread replies and session variables
 * @param shortfall null if {@code connections} is {@code listen.max_connections}
 */
public record ClientLimits(
        int connections,
        int sockets,
        int httpConnections,
        int dumpFiles,
        long gtidSetBytes,
        long commandBytes,
        @Nullable Shortfall shortfall) {
    public static final int MAX_HTTP_CONNECTIONS = 256;
    public static final String HEAP = "the heap (BINLOG_RELAY_OPTS=-Xmx...)";

    private static final String OPEN_FILES = "the limit on open files (LimitNOFILE, ulimit -n)";

    /** A streaming client holds under 4 KiB. The rest allows for its row in a report, and a small GTID set. */
    private static final int CONNECTION_HEAP_BYTES = 6 * 1024;

    /** Even under an absurd limit an admin and a few replicas get in. */
    private static final int MIN_CONNECTIONS = 8;

    private static final int MIN_HTTP_CONNECTIONS = 8;
    private static final int MAX_DUMP_FILES = 64;
    private static final int SOCKETS_FOR_REFUSALS = 16;
    private static final int FILES_PER_EVENT_LOOP = 3;
    /** The source, accept and http loops. */
    private static final int OTHER_EVENT_LOOPS = 3;

    /**
     * 16 for the store; 16 for the source's connections, name lookups and key files; 16 for logins at the source that
     * were given up; and 32 for the two ports, since each may accept a batch before it counts them.
     */
    private static final int FILES_FOR_THE_RELAY = 80;

    /**
     * Why fewer clients fit than the config allows.
     *
     * @param toRaise the limit that is too low
     */
    public record Shortfall(String cause, String toRaise) {
        public String remedy() {
            return "raise " + toRaise + ", or lower listen.max_connections";
        }
    }

    /** Call before the relay opens anything. */
    public static ClientLimits of(RelayConfig config) {
        return of(config, ProcessLimits.current());
    }

    static ClientLimits of(RelayConfig config, ProcessLimits process) {
        int http = (int) Math.max(MIN_HTTP_CONNECTIONS, Math.min(MAX_HTTP_CONNECTIONS, process.maxOpenFiles() / 16));
        int dumpFiles = (int) Math.min(MAX_DUMP_FILES, process.maxOpenFiles() / 256);
        long reserved = process.openFiles()
                + FILES_FOR_THE_RELAY
                + (long) FILES_PER_EVENT_LOOP * (process.cores() + OTHER_EVENT_LOOPS)
                + config.source().addresses().size() // Candidates are probed all at once.
                + 2L * config.passThrough().maxConnections() // Each may need a second connection, for KILL.
                + http
                + dumpFiles
                + SOCKETS_FOR_REFUSALS;
        long byFiles = Math.max(MIN_CONNECTIONS, process.maxOpenFiles() - reserved);
        long quarter = (process.heapBytes() - config.cacheBytes()) / 4;
        long byHeap = Math.max(MIN_CONNECTIONS, quarter / CONNECTION_HEAP_BYTES);
        int wanted = config.listen().maxConnections();
        int connections = (int) Math.min(wanted, Math.min(byFiles, byHeap));
        String room = " leaves room for " + connections + " clients, and listen.max_connections is " + wanted;
        Shortfall shortfall = null;
        if (connections < wanted) {
            shortfall = byFiles <= byHeap
                    ? new Shortfall("the limit of " + process.maxOpenFiles() + " open files" + room, OPEN_FILES)
                    : new Shortfall("the heap of " + Units.formatSize(process.heapBytes()) + room, HEAP);
        }
        return new ClientLimits(
                connections, (int) byFiles + SOCKETS_FOR_REFUSALS, http, dumpFiles, quarter, quarter, shortfall);
    }

    /** What an operator must raise to let more clients connect. */
    public String connectionsLimitedBy() {
        return shortfall == null ? "listen.max_connections" : shortfall.toRaise();
    }
}
