package io.binlogrelay.server.cli;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The form of {@code --json} output: records, with snake_case names and explicit nulls. */
final class Json {
    static final Gson GSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .serializeNulls()
            .disableHtmlEscaping()
            .setPrettyPrinting()
            .create();

    /** What Gson leaves as it is, though a terminal would act on it. Its own line ends are the only ones left by then. */
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}&&[^\\n]]");

    private Json() {}

    /** For a value that holds names or statements from the binlog. */
    static String text(Object value) {
        return UNPRINTABLE
                .matcher(GSON.toJson(value))
                .replaceAll(match ->
                        match.group().chars().mapToObj("\\\\u%04x"::formatted).collect(Collectors.joining()));
    }

    static @Nullable String orNull(String name) {
        return name.isEmpty() ? null : name;
    }
}
