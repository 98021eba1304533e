package io.binlogrelay.server.config;

import io.binlogrelay.server.reason.Reason;
import java.nio.file.InvalidPathException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.tomlj.Toml;
import org.tomlj.TomlArray;
import org.tomlj.TomlPosition;
import org.tomlj.TomlTable;

/**
 * Typed access to one TOML table. A bad value is noted and reads as absent, so that reading goes on to the next
 * mistake. The keys that were asked for are the known keys: there is no second list to keep in step.
 *
 * <p>In place of any value, {@code KEY_env} may name the environment variable that holds it.
 *
 * <p>Parsers refuse a value with an IllegalArgumentException whose message does not quote it.
 */
final class Section {
    private static final TomlTable EMPTY = Toml.parse("");

    private static final String FROM_VARIABLE = "_env";
    private static final Pattern CONVENTIONAL_VARIABLE = Pattern.compile("[A-Z_][A-Z0-9_]*");

    /** What all sections of a file share. Relative paths start from the folder. */
    record Surroundings(Path folder, Map<String, String> environment) {}

    private final TomlTable table;
    private final String prefix;
    private final int line;
    private final Surroundings around;
    private final ConfigErrors errors;
    private final Set<String> knownKeys = new LinkedHashSet<>();
    private final Set<String> sectionKeys = new HashSet<>();
    private final List<Section> children = new ArrayList<>();

    Section(TomlTable root, Surroundings around, ConfigErrors errors) {
        this(root, "", ConfigErrors.NO_LINE, around, errors);
    }

    private Section(TomlTable table, String prefix, int line, Surroundings around, ConfigErrors errors) {
        this.table = table;
        this.prefix = prefix;
        this.line = line;
        this.around = around;
        this.errors = errors;
    }

    Section section(String key) {
        sectionKeys.add(key);
        Optional<TomlTable> child = value(key, TomlTable.class, "must be a section: write [" + key + "]");
        // If the key is not a table, that one error is enough. Errors about its missing keys are thrown away.
        ConfigErrors sink = child.isEmpty() && has(key) ? new ConfigErrors(around.folder()) : errors;
        return adopt(new Section(child.orElse(EMPTY), key + ".", lineOf(key), around, sink));
    }

    List<Section> sections(String key) {
        String form = "each entry starts with [[" + key + "]], in double brackets";
        sectionKeys.add(key);
        List<Section> entries = new ArrayList<>();
        value(key, TomlArray.class, form).ifPresent(array -> {
            for (int i = 0; i < array.size(); i++) {
                int entryLine = array.inputPositionOf(i).line();
                if (array.get(i) instanceof TomlTable entry) {
                    entries.add(adopt(new Section(entry, key + ".", entryLine, around, errors)));
                } else {
                    errors.add(entryLine, key, form);
                }
            }
        });
        return entries;
    }

    boolean has(String key) {
        return hasInFile(key) || namesVariableFor(key);
    }

    boolean hasSection(String key) {
        sectionKeys.add(key);
        return has(key);
    }

    boolean hasInFile(String key) {
        knownKeys.add(key);
        return table.contains(List.of(key));
    }

    /** The exact content of the variable that {@code KEY_env} names. */
    Optional<String> variable(String key) {
        String variableKey = key + FROM_VARIABLE;
        if (!namesVariableFor(key)) {
            return Optional.empty();
        }
        if (table.get(List.of(variableKey)) instanceof String name) {
            return parse(variableKey, lineOf(variableKey), name, this::readVariable);
        }
        refuse(variableKey, "must be the name of an environment variable, in \"quotes\"");
        return Optional.empty();
    }

    /** Notes a mistake if the key is absent. */
    Section require(String key, String advice) {
        if (!has(key)) {
            errors.addIfWellFormed(line, prefix + key, "missing; " + advice);
        }
        return this;
    }

    void refuse(String key, String problem) {
        errors.add(lineOf(key), prefix + nameOf(key), problem);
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
                .flatMap(text -> parse(nameOf(key), lineOf(key), text, parser));
    }

    /** Like {@link #text}, but a bare number goes to the parser too, which can then ask for the unit. */
    <T> Optional<T> quantity(String key, Function<String, T> parser) {
        return value(key, Object.class, "").flatMap(value -> parse(nameOf(key), lineOf(key), value.toString(), parser));
    }

    <T> List<T> list(String key, Function<String, T> parser) {
        String form = "must be a list of one or more quoted entries: [\"...\", \"...\"]";
        List<T> entries = new ArrayList<>();
        if (namesVariableFor(key)) {
            String[] parts = value(key, String.class, form)
                    .map(text -> text.split(",", -1))
                    .orElse(new String[0]);
            for (int i = 0; i < parts.length; i++) {
                parse(nameOf(key) + ", entry " + (i + 1), lineOf(key), parts[i].strip(), parser)
                        .ifPresent(entries::add);
            }
            return List.copyOf(entries);
        }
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
                return around.folder().resolve(text).normalize();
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
            String plain = key.endsWith(FROM_VARIABLE) ? key.substring(0, key.length() - FROM_VARIABLE.length()) : key;
            if (knownKeys.contains(key) || (knownKeys.contains(plain) && namesVariableFor(plain))) {
                continue;
            }
            String name = prefix + Toml.tomlEscape(key);
            List<String> homes = knownAnywhere.stream()
                    .filter(known -> known.equals(plain) || known.endsWith("." + plain))
                    .filter(known -> !known.equals(prefix + plain))
                    .map(Section::home)
                    .toList();
            Optional<String> near = KeySuggestions.nearest(plain, knownKeys)
                    .map(known -> plain.equals(key) || !takesVariable(known) ? known : known + FROM_VARIABLE);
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
        if (hasInFile(key) && namesVariableFor(key)) {
            refuse(key + FROM_VARIABLE, "conflicts with " + key + "; keep one of the two");
            return Optional.empty();
        }
        Optional<Object> value = Optional.ofNullable(table.get(List.of(key)))
                .or(() -> variable(key).map(text -> typed(text.strip(), type)));
        if (value.isPresent() && !type.isInstance(value.get())) {
            refuse(key, form);
            return Optional.empty();
        }
        return value.map(type::cast);
    }

    /** A variable has no quotes to tell text from a number, so the key decides. What does not fit stays text. */
    private static Object typed(String text, Class<?> type) {
        if (type == Long.class && text.matches("-?\\d{1,18}")) {
            return Long.valueOf(text);
        }
        return type == Boolean.class && text.matches("(?i)true|false") ? Boolean.valueOf(text) : text;
    }

    private boolean takesVariable(String key) {
        return !sectionKeys.contains(key) && !key.endsWith(FROM_VARIABLE);
    }

    private boolean namesVariableFor(String key) {
        return takesVariable(key) && table.contains(List.of(key + FROM_VARIABLE));
    }

    private String readVariable(String name) {
        // The name is shown only if it looks like a variable's. Otherwise it may be a password, under the wrong key.
        String variable = "the environment variable "
                + (CONVENTIONAL_VARIABLE.matcher(name).matches() ? name : "of that name");
        String content = around.environment().get(name);
        if (content == null || content.isEmpty()) {
            throw new IllegalArgumentException(variable + " is not set, or is empty");
        }
        if (content.indexOf('\ufffd') >= 0) {
            throw new IllegalArgumentException(
                    variable + " has characters that this locale cannot read; run with LC_ALL=C.UTF-8");
        }
        return content;
    }

    /** For a message about the key's value, so that nobody looks for that in the file. */
    private String nameOf(String key) {
        if (!namesVariableFor(key)) {
            return key;
        }
        String name = String.valueOf(table.get(List.of(key + FROM_VARIABLE)));
        return key + ", from " + (CONVENTIONAL_VARIABLE.matcher(name).matches() ? "$" + name : "the environment");
    }

    private <T> Optional<T> parse(String name, int valueLine, String text, Function<String, T> parser) {
        try {
            return Optional.of(parser.apply(text));
        } catch (IllegalArgumentException e) {
            errors.add(valueLine, prefix + name, Reason.of(e));
            return Optional.empty();
        }
    }

    private Section adopt(Section child) {
        children.add(child);
        return child;
    }

    private int lineOf(String key) {
        TomlPosition position = table.inputPositionOf(List.of(namesVariableFor(key) ? key + FROM_VARIABLE : key));
        return position == null ? line : position.line();
    }
}
