package io.binlogrelay.server.retention;

import io.binlogrelay.server.config.RelayConfig.Retention;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * What the limits ask for at one moment. Files go oldest first, so a plan is a count.
 *
 * @param fileCount how many of the oldest files to remove; never the active one
 * @param limit the config key that asks for that many
 * @param cutOff the consumers that still need one of them
 * @param unmet the key of a size or disk limit that even this does not satisfy
 * @param sparedFor the consumer furthest back, if it keeps a file that is past max_age
 */
record PurgePlan(int fileCount, String limit, List<String> cutOff, Optional<String> unmet, Optional<String> sparedFor) {
    /** @param closedAt null for the active file, or if unknown */
    record File(String name, long sizeBytes, @Nullable Instant closedAt) {}

    /** @param files oldest first, across generations; the last is the active one */
    static PurgePlan make(
            Retention limits, List<File> files, List<ConsumerPosition> bookmarks, long freeBytes, Instant now) {
        Map<String, Integer> needs = oldestFileNeeded(files, bookmarks);
        int firstNeeded = needs.values().stream().min(Integer::compare).orElse(files.size());
        long totalBytes = files.stream().mapToLong(File::sizeBytes).sum();

        int tooOld = limits.maxAge() == null ? 0 : closedBefore(files, now.minus(limits.maxAge()));
        int byAge = Math.min(firstNeeded, tooOld);
        int bySize = limits.maxBytes() == null ? 0 : filesHolding(files, totalBytes - limits.maxBytes());
        int byDisk = limits.minFreeBytes() == null ? 0 : filesHolding(files, limits.minFreeBytes() - freeBytes);

        int forced = Math.max(bySize, byDisk);
        String forcedBy = bySize >= byDisk ? "max_size" : "min_free_disk";
        int count = Math.min(Math.max(byAge, forced), files.size() - 1);
        List<String> cutOff = needs.entrySet().stream()
                .filter(need -> need.getValue() < count)
                .map(Map.Entry::getKey)
                .sorted()
                .toList();
        Optional<String> sparedFor = needs.entrySet().stream()
                .filter(need -> need.getValue() >= count && need.getValue() < tooOld)
                .min(Map.Entry.<String, Integer>comparingByValue().thenComparing(Map.Entry.comparingByKey()))
                .map(Map.Entry::getKey);
        return new PurgePlan(
                count,
                byAge >= forced ? "max_age" : forcedBy,
                cutOff,
                forced > count ? Optional.of(forcedBy) : Optional.empty(),
                sparedFor);
    }

    /** By consumer. One whose file is not in the store is either ahead of it or past helping. */
    private static Map<String, Integer> oldestFileNeeded(List<File> files, List<ConsumerPosition> bookmarks) {
        Map<String, Integer> indexes = new HashMap<>();
        for (int i = 0; i < files.size(); i++) {
            indexes.put(files.get(i).name(), i);
        }
        Map<String, Integer> needs = new HashMap<>();
        for (ConsumerPosition bookmark : bookmarks) {
            int index = indexes.getOrDefault(bookmark.file(), -1);
            long reach = bookmark.reachBackBytes();
            while (reach > 0 && index > 0) {
                index--;
                reach -= files.get(index).sizeBytes();
            }
            if (index >= 0) {
                needs.merge(bookmark.consumer(), index, Math::min);
            }
        }
        return needs;
    }

    /** A file of unknown age is at least as old as the next one whose age is known. */
    private static int closedBefore(List<File> files, Instant limit) {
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
