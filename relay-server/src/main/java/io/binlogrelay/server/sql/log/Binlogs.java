package io.binlogrelay.server.sql.log;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.access.TableFilter;
import java.io.IOException;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** What statements need from the store. Any thread may call; only the methods that throw IOException block. */
public interface Binlogs {
    /** @param lastWrite the time of its newest event; null if unknown */
    record LogFile(String name, long sizeBytes, @Nullable Instant lastWrite) {}

    /** The visible end of the log and the GTIDs up to there, both of one instant. */
    record Head(String file, long position, GtidSet executed) {}

    /** @param firstFile the source's name of its oldest stored file */
    record GenerationInfo(int number, String firstFile, String manifest) {}

    record Event(long position, String type, long serverId, long end, String info) {}

    /**
     * The files at one instant, oldest first; the last is being written. There may be 100,000, so only those that are
     * taken from the list cost anything.
     */
    List<LogFile> files();

    /** Whether one of the {@link #files} has exactly this name. */
    default boolean lists(String file) {
        return files().stream().anyMatch(each -> each.name().equals(file));
    }

    /** The newest of the {@link #files}: those that PURGE can take off the disk. */
    default List<LogFile> localFiles() {
        return files();
    }

    /** The file name is empty while nothing is stored. */
    Head head();

    GtidSet purged();

    List<GenerationInfo> generations();

    /** The source's global variables as last seen, by lower-case name; the same instance until they change. */
    Map<String, String> sourceVariables();

    /** The server_uuid of the MySQL server that wrote the newest generation; empty while nothing is stored. */
    String originUuid();

    /** The name under which a file of the current source is served, or will be once it is stored. */
    String servedName(String sourceFile);

    /**
     * Offers the file's events to the visitor until it returns false.
     *
     * @param position where the first event starts, or the file's end
     * @param skip how many events to pass over first
     * @param filter the events are those that a dump with it gets
     * @throws IOException also if no event starts at the position, and at a transaction that cannot be filtered
     */
    void readEvents(String file, long position, long skip, TableFilter filter, Predicate<Event> visitor)
            throws IOException;

    /** How many of the local files before this one the archive lets go; the largest number if that is all of them. */
    default int archivedBefore(String file) throws IOException {
        return Integer.MAX_VALUE;
    }

    /** The oldest file that the store cannot do without: the last, unless that has no sound beginning yet. */
    String oldestNeeded() throws IOException;

    /** Removes every file before this one from the disk. */
    void purgeBefore(String file) throws IOException;
}
