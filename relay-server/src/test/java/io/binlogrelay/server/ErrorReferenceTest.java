package io.binlogrelay.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** People search docs/errors.md for the words that they see, so a reworded message must be reworded there. */
class ErrorReferenceTest {
    private static final Path PROJECT = Path.of("..");
    private static final Pattern CODE = Pattern.compile("`([^`]+)`");

    /** Put together at run time, or by the operating system. */
    private static final Set<String> NOT_IN_THE_CODE = Set.of("relay.toml:LINE: ...", "Read-only file system");

    @Test
    void everyQuotedMessageIsOneThatTheRelayGives() throws IOException {
        String page = Files.readString(PROJECT.resolve("docs/errors.md"));
        List<String> quoted = page.lines()
                .filter(line -> line.startsWith("| `"))
                .flatMap(row -> CODE.matcher(row.split("\\|", -1)[1]).results())
                .map(match -> match.group(1))
                .filter(message -> !NOT_IN_THE_CODE.contains(message))
                .toList();
        String code = code("relay-server") + code("storage");

        assertThat(quoted).hasSizeGreaterThan(40);
        assertThat(quoted).filteredOn(message -> !code.contains(message)).isEmpty();
    }

    /** With string literals that span lines joined. */
    private static String code(String module) throws IOException {
        StringBuilder code = new StringBuilder();
        try (Stream<Path> files = Files.walk(PROJECT.resolve(module).resolve("src/main/java"))) {
            for (Path file : files.filter(Files::isRegularFile).toList()) {
                code.append(Files.readString(file).replaceAll("\"\\s+\\+ \"", ""));
            }
        }
        return code.toString();
    }
}
