package io.binlogrelay.server.cli;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import io.binlogrelay.server.config.Endpoint;
import java.io.IOException;
import java.util.Objects;
import java.util.function.Function;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import java.util.stream.Stream;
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

    /**
     * Reads what a relay's HTTP port has answered.
     *
     * @param required the parts that every relay's answer has
     */
    static <T> T fromRelay(String document, Endpoint address, Class<T> type, Function<T, Stream<?>> required)
            throws IOException {
        String foreign = "what answers at " + address + " is not a binlog-relay; check http.address";
        try {
            T answer = GSON.fromJson(document, type);
            if (answer == null || required.apply(answer).anyMatch(Objects::isNull)) {
                throw new IOException(foreign);
            }
            return answer;
        } catch (JsonParseException e) {
            throw new IOException(foreign, e);
        }
    }

    static @Nullable String orNull(String name) {
        return name.isEmpty() ? null : name;
    }
}
