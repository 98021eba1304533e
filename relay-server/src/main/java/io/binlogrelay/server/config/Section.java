package io.binlogrelay.server.config;

import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.stream.Collectors;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/**
 * Typed access to one TOML table. A bad value is noted and reads as absent, so that reading goes on to the next
 * mistake. The keys that were asked for are the known keys: there is no second list to keep in step.
 *
 * <p>Parsers refuse a value with an IllegalArgumentException whose message does not quote it.
 */
final class Section {
    private static final TomlTable EMPTY = Toml.parse("");

    private final TomlTable table;
    private final String prefix;
    private final int line;
    private final Path folder;
    private final ConfigErrors errors;
    private final Set<String> knownKeys = new LinkedHashSet<>();
    private final List<Section> children = new ArrayList<>();

    /** @param folder what relative paths start from */
    Section(TomlTable root, Path folder, ConfigErrors errors) {
        this(root, "", ConfigErrors.NO_LINE, folder, errors);
    }

    private Section(TomlTable table, String prefix, int line, Path folder, ConfigErrors errors) {
        this.table = table;
        this.prefix = prefix;
        this.line = line;
        this.folder = folder;
        this.errors = errors;
    }

    Section section(String key) {
        Optional<TomlTable> child = value(key, TomlTable.class, "must be a section: write [" + key + "]");
        // If the key is not a table, that one error is enough. Errors about its missing keys are thrown away.
        ConfigErrors sink = child.isEmpty() && has(key) ? new ConfigErrors(folder) : errors;
        return adopt(new Section(child.orElse(EMPTY), key + ".", lineOf(key), folder, sink));
    }

    List<Section> sections(String key) {
        String form = "each entry starts with [[" + key + "]], in double brackets";
        List<Section> entries = new ArrayList<>();
        value(key, TomlArray.class, form).ifPresent(array -> {
            for (int i = 0; i < array.size(); i++) {
                int entryLine = array.inputPositionOf(i).line();
                if (array.get(i) instanceof TomlTable entry) {
                    entries.add(adopt(new Section(entry, key + ".", entryLine, folder, errors)));
                } else {
                    errors.add(entryLine, key, form);
                }
            }
        });
        return entries;
    }

    boolean has(String key) {
        knownKeys.add(key);
        return table.contains(List.of(key));
    }

    /** Notes a mistake if the key is absent. */
    Section require(String key, String advice) {
        if (!has(key)) {
            errors.addIfWellFormed(line, prefix + key, "missing; " + advice);
        }
        return this;
    }

    void refuse(String key, String problem) {
        errors.add(lineOf(key), prefix + key, problem);
    }

    boolean flag(String key) {
        return value(key, Boolean.class, "must be true or false, without quotes")
                .orElse(false);
    }

    Optional<Long> number(String key, long min, long max) {
        String form = "must be a whole number from " + min + " to " + max + ", without quotes";
        Optional<Long> number = value(key, Long.class, form);
        if (number.isPresent() && (number.get() < min || number.get() > max)) {
            refuse(key, "must be from " + min + " to " + max);
            return Optional.empty();
        }
        return number;
    }

    <T> Optional<T> text(String key, Function<String, T> parser) {
        return value(key, String.class, "must be text in \"quotes\"")
                .flatMap(text -> parse(key, lineOf(key), text, parser));
    }

    /** Like {@link #text}, but a bare number goes to the parser too, which can then ask for the unit. */
    <T> Optional<T> quantity(String key, Function<String, T> parser) {
        return value(key, Object.class, "").flatMap(value -> parse(key, lineOf(key), value.toString(), parser));
    }

    <T> List<T> list(String key, Function<String, T> parser) {
        String form = "must be a list of one or more quoted entries: [\"...\", \"...\"]";
        List<T> entries = new ArrayList<>();
        value(key, TomlArray.class, form).ifPresent(array -> {
            if (array.isEmpty() || !array.toList().stream().allMatch(String.class::isInstance)) {
                refuse(key, form);
                return;
            }
            for (int i = 0; i < array.size(); i++) {
                parse(key + ", entry " + (i + 1), array.inputPositionOf(i).line(), array.getString(i), parser)
                        .ifPresent(entries::add);
            }
        });
        return List.copyOf(entries);
    }

    <E extends Enum<E>> E choice(String key, E fallback) {
        List<E> options = List.of(fallback.getDeclaringClass().getEnumConstants());
        String names = options.stream()
                .map(option -> '"' + option.name().toLowerCase(Locale.ROOT) + '"')
                .collect(Collectors.joining(", "));
        return text(
                        key,
                        text -> options.stream()
                                .filter(option -> option.name()
                                        .equalsIgnoreCase(text.strip().replace('-', '_')))
                                .findFirst()
                                .orElseThrow(() -> new IllegalArgumentException("must be one of " + names)))
                .orElse(fallback);
    }

    Optional<Path> path(String key) {
        return text(key, text -> {
            if (text.isBlank() || text.startsWith("~") || !text.equals(text.strip())) {
                throw new IllegalArgumentException(
                        "must be a path, absolute or relative to this file, with no ~ in front and no spaces around it");
            }
            try {
                return folder.resolve(text).normalize();
            } catch (InvalidPathException e) {
                throw new IllegalArgumentException(
                        "holds a character that a path cannot have; for accents, run with LC_ALL=C.UTF-8", e);
            }
        });
    }

    /** Call on the root, once everything has been read. */
    void refuseUnknownKeys() {
        refuseUnknownKeys(knownKeys());
    }

    /** The dotted names of all keys asked for, here and below. */
    Set<String> knownKeys() {
        Set<String> all = new LinkedHashSet<>();
        knownKeys.forEach(key -> all.add(prefix + key));
        children.forEach(child -> all.addAll(child.knownKeys()));
        return all;
    }

    private void refuseUnknownKeys(Set<String> knownAnywhere) {
        for (String key : table.keySet()) {
            if (knownKeys.contains(key)) {
                continue;
            }
            String name = prefix + Toml.tomlEscape(key);
            List<String> homes = knownAnywhere.stream()
                    .filter(known -> known.equals(key) || known.endsWith("." + key))
                    .map(Section::home)
                    .toList();
            Optional<String> near = KeySuggestions.nearest(key, knownKeys);
            if (!homes.isEmpty()) {
                String orNear = near.map(known -> "did you mean " + known + "? Otherwise ")
                        .orElse("");
                errors.addIfWellFormed(
                        lineOf(key), name, "unknown key here; " + orNear + "it belongs " + String.join(" or ", homes));
            } else if (near.isPresent()) {
                errors.add(lineOf(key), name, "unknown key; did you mean " + near.get() + "?");
            } else {
                errors.addIfWellFormed(lineOf(key), name, "unknown key; known here: " + String.join(", ", knownKeys));
            }
        }
        children.forEach(child -> child.refuseUnknownKeys(knownAnywhere));
    }

    private static String home(String dottedKey) {
        int dot = dottedKey.indexOf('.');
        return dot < 0 ? "above the first section" : "in the " + dottedKey.substring(0, dot) + " section";
    }

    private <T> Optional<T> value(String key, Class<T> type, String form) {
        Optional<Object> value = has(key) ? Optional.ofNullable(table.get(List.of(key))) : Optional.empty();
        if (value.isPresent() && !type.isInstance(value.get())) {
            refuse(key, form);
            return Optional.empty();
        }
        return value.map(type::cast);
    }

    private <T> Optional<T> parse(String name, int valueLine, String text, Function<String, T> parser) {
        try {
            return Optional.of(parser.apply(text));
        } catch (IllegalArgumentException e) {
            errors.add(valueLine, prefix + name, String.valueOf(e.getMessage()));
            return Optional.empty();
        }
    }

    private Section adopt(Section child) {
        children.add(child);
        return child;
    }

    private int lineOf(String key) {
        TomlPosition position = table.inputPositionOf(List.of(key));
        return position == null ? line : position.line();
    }
}
