package io.binlogrelay.server.config;

import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Reads a password that is given in one of three ways: {@code KEY}, {@code KEY_file} or {@code KEY_env}. One that the
 * relay only checks, and never sends, may also be given as {@code KEY_hash}.
 */
final class Passwords {

    private static final Pattern FINAL_LINE_BREAKS = Pattern.compile("[\r\n]+\\z");

    /** Stands in for a password whose mistake has been noted; such a config is never handed out. */
    private static final Secret UNREAD = new Secret("unread");

    private final List<Path> filesRead = new ArrayList<>();
    private boolean anyInline;

    Secret required(Section section, String key) {
        return optional(section, key).orElseGet(() -> {
            section.require(key, "set %1$s, %1$s_file or %1$s_env".formatted(key));
            return UNREAD;
        });
    }

    Optional<Secret> optional(Section section, String key) {
        String fileKey = key + "_file";
        String envKey = key + "_env";
        List<String> given = Stream.of(key, fileKey, envKey)
                .filter(way -> way.equals(fileKey) ? section.has(way) : section.hasInFile(way))
                .toList();
        if (given.isEmpty()) {
            return Optional.empty();
        }
        if (given.size() > 1) {
            section.refuse(given.get(1), "conflicts with " + given.get(0) + "; keep one of the two");
            return Optional.of(UNREAD);
        }
        anyInline |= section.hasInFile(key);
        return section.variable(key)
                .map(Secret::new)
                .or(() -> section.hasInFile(key) ? section.text(key, Passwords::inline) : Optional.empty())
                .or(() -> section.path(fileKey).map(file -> fromFile(section, fileKey, file)))
                .or(() -> Optional.of(UNREAD));
    }

    /** @param plain null if only the hash is given */
    record Checked(PasswordHash hash, @Nullable Secret plain) {}

    Checked requiredToCheck(Section section, String key) {
        return optionalToCheck(section, key).orElseGet(() -> {
            section.require(key, "set %1$s, %1$s_file, %1$s_env or %1$s_hash".formatted(key));
            return checked(UNREAD);
        });
    }

    Optional<Checked> optionalToCheck(Section section, String key) {
        String hashKey = key + "_hash";
        Optional<Secret> plain = optional(section, key);
        if (!section.has(hashKey)) {
            return plain.map(Passwords::checked);
        }
        if (plain.isPresent()) {
            section.refuse(hashKey, "conflicts with %1$s, %1$s_file and %1$s_env; keep only one".formatted(key));
        }
        anyInline |= section.hasInFile(hashKey); // A hash gives a weak password away, so it counts as a secret.
        return section.text(hashKey, PasswordHash::parse)
                .map(hash -> new Checked(hash, null))
                .or(() -> Optional.of(checked(UNREAD)));
    }

    private static Checked checked(Secret password) {
        return new Checked(PasswordHash.of(password.reveal()), password);
    }

    /** Where the passwords read so far are written down. */
    List<Path> files(Path configFile) {
        return anyInline
                ? Stream.concat(Stream.of(configFile), filesRead.stream()).toList()
                : filesRead;
    }

    /**
     * Refuses control characters. TOML reads the "\t" of "p\ts" as a tab, and the only sign of that would be "access
     * denied".
     */
    private static Secret inline(String password) {
        if (password.chars().anyMatch(Character::isISOControl)) {
            throw new IllegalArgumentException(
                    "holds a control character; if you typed a backslash, put the password in 'single quotes'");
        }
        return new Secret(password);
    }

    private Secret fromFile(Section section, String key, Path file) {
        filesRead.add(file);
        try {
            String password = FINAL_LINE_BREAKS.matcher(TextFile.read(file)).replaceFirst("");
            if (password.lines().count() == 1) {
                return new Secret(password);
            }
            section.refuse(key, file + " must hold one line: the password");
        } catch (IOException e) {
            section.refuse(key, "cannot read " + file + ": " + Reason.of(e));
        }
        return UNREAD;
    }
}
