package io.binlogrelay.server.config;

import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.tomlj.TomlParseError;

/** Collects what is wrong with one config file, so that the operator sees all of it at once. */
final class ConfigErrors {
    /** For a mistake that no line holds, such as a missing top-level key. */
    static final int NO_LINE = 0;

    private static final int MAX_SHOWN = 100;
    private static final Pattern DEFINED_TWICE = Pattern.compile("previously defined at line (\\d+), column \\d+$");

    private record Entry(int line, String text) {}

    private final Path file;
    private final List<Entry> found = new ArrayList<>();
    private final Set<Integer> unparsedLines = new HashSet<>();

    ConfigErrors(Path file) {
        this.file = file;
    }

    /** Call before anything else is added. The parser's own words are left out: they quote passwords. */
    void addSyntaxError(TomlParseError error, String lineText) {
        int line = error.position().line();
        if (unparsedLines.add(line)) {
            found.add(new Entry(line, explain(error, lineText)));
        }
    }

    void add(int line, String key, String problem) {
        if (!unparsedLines.contains(line)) {
            found.add(new Entry(line, key + ": " + problem));
        }
    }

    /**
     * For a mistake that a syntax error elsewhere could fake: a line that did not parse looks like a missing key, and
     * the rest of a broken password can look like an unknown one.
     */
    void addIfWellFormed(int line, String key, String problem) {
        if (unparsedLines.isEmpty()) {
            add(line, key, problem);
        }
    }

    List<String> lines() {
        List<String> shown = found.stream()
                .distinct()
                .sorted(Comparator.comparingInt(Entry::line))
                .limit(MAX_SHOWN)
                .map(entry -> file + (entry.line() == NO_LINE ? "" : ":" + entry.line()) + ": " + entry.text())
                .collect(Collectors.toCollection(ArrayList::new));
        if (found.size() > MAX_SHOWN) {
            shown.add(file + ": and " + (found.size() - MAX_SHOWN) + " more");
        }
        return List.copyOf(shown);
    }

    private static String explain(TomlParseError error, String lineText) {
        String message = String.valueOf(error.getMessage());
        Matcher twice = DEFINED_TWICE.matcher(message);
        if (twice.find()) {
            return "already set on line " + twice.group(1) + "; remove one of the two";
        }
        String advice;
        if (message.startsWith("Invalid escape") || message.startsWith("Invalid unicode")) {
            advice = "write a backslash twice, or put the text in 'single quotes'";
        } else if (lineText.strip().startsWith("```")) {
            advice = "this line is a Markdown code fence; remove it";
        } else if (lineText.chars().anyMatch(c -> c >= '\u2018' && c <= '\u201e')) {
            advice = "use straight quotes (\"), not typographic ones";
        } else if (lineText.chars()
                .anyMatch(c -> c != ' ' && (Character.isSpaceChar(c) || Character.getType(c) == Character.FORMAT))) {
            advice = "the line holds an invisible character, such as a no-break space; type it again";
        } else {
            advice = "write key = value, with text, sizes and durations in \"quotes\", and # before a comment";
        }
        return "not valid TOML at column " + error.position().column() + ": " + advice;
    }
}
