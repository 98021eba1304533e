package io.binlogrelay.protocol.login;

import static java.util.Objects.requireNonNullElse;

import java.util.regex.Matcher;
import java.util.regex.Pattern;

/**
 * A server's version as its greeting and {@code @@version} give it, such as {@code 8.0.33-log}.
 *
 * @param release the numbers at the start of the text; the whole text if it does not start with numbers
 * @param number the release as MySQL's versioned comments write it, such as 80033; 0 if it has no numbers
 */
public record ServerVersion(String text, String release, int number) {
    private static final Pattern RELEASE = Pattern.compile("(\\d{1,3})\\.(\\d{1,2})(?:\\.(\\d{1,3}))?");
    private static final String RELAY_SUFFIX = "-relay";

    public static ServerVersion parse(String text) {
        Matcher parts = RELEASE.matcher(text);
        if (!parts.lookingAt()) {
            return new ServerVersion(text, text, 0);
        }
        // A versioned comment has two digits for the patch level.
        int patch = Math.min(99, Integer.parseInt(requireNonNullElse(parts.group(3), "0")));
        int number = Integer.parseInt(parts.group(1)) * 10_000 + Integer.parseInt(parts.group(2)) * 100 + patch;
        return new ServerVersion(text, parts.group(), number);
    }

    /** MySQL 5 logs no commit times, and has only the first kind of heartbeat. */
    public boolean isMysql5() {
        return number / 10_000 == 5;
    }

    public boolean isMariaDb() {
        return text.contains("MariaDB");
    }

    public boolean isRelay() {
        return text.endsWith(RELAY_SUFFIX);
    }

    /** The version that a relay of this server shows to its own clients. */
    public String asRelay() {
        return release + RELAY_SUFFIX;
    }
}
