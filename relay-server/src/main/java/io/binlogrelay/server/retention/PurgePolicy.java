package io.binlogrelay.server.retention;

import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.retention.PurgePlan.Limit;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.IntUnaryOperator;
import org.jspecify.annotations.Nullable;

/**
 * Decides which files may be removed, both for the retention limits and for PURGE BINARY LOGS. Pure functions.
 *
 * <p>Every list of files runs oldest first, across generations, and ends with the active file. Files go oldest first
 * and the active one never goes, so every answer is a count.
 */
public final class PurgePolicy {
    /** @param closedAt null if unknown */
    public record File(
            String name, long sizeBytes, @Nullable Instant closedAt) {}

    /** Why fewer files may go than were asked for. */
    public enum Obstacle {
        NONE,
        ACTIVE_FILE,
        CONSUMER
    }

    public record Allowed(int fileCount, Obstacle obstacle) {}

    private PurgePolicy() {}

    /** How many of the {@code wanted} oldest files can go without cutting off a consumer. */
    public static Allowed allowed(int wanted, List<File> files, List<ConsumerPosition> consumers) {
        return allowed(wanted, files, oldestFileNeeded(files, consumers));
    }

    /**
     * max_age spares what consumers need. max_size and min_free_disk do not, since a full disk would stop them all.
     *
     * @param removable how many of the oldest files the store can do without
     * @param archived how many of that many oldest files the archive lets go. Only min_free_disk removes others
     */
    static PurgePlan plan(
            Retention limits,
            List<File> files,
            int removable,
            List<ConsumerPosition> consumers,
            long freeBytes,
            Instant now,
            IntUnaryOperator archived) {
        Map<String, Integer> needs = oldestFileNeeded(files, consumers);
        long totalBytes = files.stream().mapToLong(File::sizeBytes).sum();

        int tooOld = limits.maxAge() == null ? 0 : closedBefore(files, now.minus(limits.maxAge()));
        int byAge = allowed(tooOld, files, needs).fileCount();
        int bySize = limits.maxBytes() == null ? 0 : filesHolding(files, totalBytes - limits.maxBytes());
        int byDisk = limits.minFreeBytes() == null ? 0 : filesHolding(files, limits.minFreeBytes() - freeBytes);

        int forced = Math.max(bySize, byDisk);
        Limit forcedBy = bySize >= byDisk ? Limit.MAX_SIZE : Limit.MIN_FREE_DISK;
        int wanted = Math.min(Math.max(byAge, forced), removable);
        int free = archived.applyAsInt(wanted);
        int count = Math.max(free, Math.min(byDisk, wanted));
        List<String> cutOff = needs.entrySet().stream()
                .filter(need -> need.getValue() < count)
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
        Optional<String> sparedFor = needs.entrySet().stream()
                .filter(need -> need.getValue() >= wanted && need.getValue() < Math.min(tooOld, removable))
                .min(Map.Entry.<String, Integer>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
                .map(Map.Entry::getKey);
        return new PurgePlan(
                count,
                count > free ? Limit.MIN_FREE_DISK : byAge >= forced ? Limit.MAX_AGE : forcedBy,
                cutOff,
                forced > wanted ? Optional.of(forcedBy) : Optional.empty(),
                sparedFor);
    }

    private static Allowed allowed(int wanted, List<File> files, Map<String, Integer> needs) {
        int closed = Math.max(0, files.size() - 1);
        int count = needs.values().stream().reduce(Math.min(wanted, closed), Math::min);
        return new Allowed(
                count, count == wanted ? Obstacle.NONE : count == closed ? Obstacle.ACTIVE_FILE : Obstacle.CONSUMER);
    }

    /**
     * The index of the oldest file that each consumer may still ask for. A consumer whose file is not in the list is
     * left out: it is either ahead of the store, or cut off already.
     */
    private static Map<String, Integer> oldestFileNeeded(List<File> files, List<ConsumerPosition> consumers) {
        Map<String, Integer> indexes = new HashMap<>();
        for (int i = 0; i < files.size(); i++) {
            indexes.put(files.get(i).name(), i);
        }
        Map<String, Integer> needs = new HashMap<>();
        for (ConsumerPosition position : consumers) {
            Integer index = indexes.get(position.file());
            if (index != null) {
                needs.merge(
                        position.consumer(),
                        position.oldestFileNeeded(index, at -> files.get(at).sizeBytes()),
                        Math::min);
            }
        }
        return needs;
    }

    /**
     * How many of the oldest files were closed before {@code limit}. A file with no closing time counts only if a later
     * file does.
     */
    public static int closedBefore(List<File> files, Instant limit) {
        int count = 0;
        for (int i = 0; i < files.size(); i++) {
            Instant closedAt = files.get(i).closedAt();
            if (closedAt != null) {
                if (!closedAt.isBefore(limit)) {
                    break;
                }
                count = i + 1;
            }
        }
        return count;
    }

    private static int filesHolding(List<File> files, long bytes) {
        int count = 0;
        for (long left = bytes; left > 0 && count < files.size(); count++) {
            left -= files.get(count).sizeBytes();
        }
        return count;
    }
}
