package io.binlogrelay.server.archive.bucket;

import java.util.Optional;

/**
 * The keys with a prefix that are greater than {@code after}, and how to ask for them. SeaweedFS 4.18 lists by walking
 * folders, and differs from S3 in three cases. Each is avoided by asking for a little more, and dropping the surplus.
 *
 * <ul>
 *   <li>A start that is a folder's name skips the folder, although its keys are greater.
 *   <li>With a start outside the prefix it lists keys outside the prefix.
 *   <li>A prefix that is a folder's name, with a start in that folder, misses the folders whose names go on from it.
 * </ul>
 */
record KeySpan(String prefix, String after) {
    boolean holds(String key) {
        return key.startsWith(prefix) && key.compareTo(after) > 0;
    }

    /** Whether this key and all greater ones lie outside. */
    boolean endsBefore(String key) {
        return !key.startsWith(prefix) && key.compareTo(prefix) > 0;
    }

    String prefixToSend() {
        return !prefix.isEmpty() && !prefix.endsWith("/") && after.startsWith(prefix + "/") ? shorter(prefix) : prefix;
    }

    /** Just below {@code after}, and no folder's name. */
    Optional<String> startToSend() {
        if (after.isEmpty()) {
            return Optional.empty();
        }
        char last = after.charAt(after.length() - 1);
        String start;
        if (last == '/') {
            start = after;
        } else if (last > ' ' && last <= '~') {
            start = shorter(after) + (last == '0' ? '.' : (char) (last - 1)) + '~';
        } else {
            start = shorter(after);
        }
        return start.startsWith(prefix) && !start.equals(prefix) ? Optional.of(start) : Optional.empty();
    }

    private static String shorter(String text) {
        return text.substring(0, text.offsetByCodePoints(text.length(), -1));
    }
}
