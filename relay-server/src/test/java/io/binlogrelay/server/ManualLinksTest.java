package io.binlogrelay.server;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Locale;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Pages move and headings change, and what points at them must follow. */
class ManualLinksTest {
    private static final Path PROJECT = Path.of("..");
    private static final Path README = PROJECT.resolve("README.md");
    private static final Pattern FENCED = Pattern.compile("(?ms)^ *```.*?^ *```");
    private static final Pattern LINK = Pattern.compile("]\\((?!https?:)([^)#]*)#?([^)]*)\\)");
    private static final Pattern HEADING = Pattern.compile("(?m)^#+ (.*)");
    private static final Pattern MENTION = Pattern.compile("(docs/[\\w/-]+\\.md)#?([\\w-]*)");

    @Test
    void everyLinkLeadsToAFileAndAHeading() throws IOException {
        List<Path> pages = new ArrayList<>(filesIn("docs", ".*\\.md"));
        pages.add(README);
        List<String> broken = new ArrayList<>();
        int count = 0;
        for (Path page : pages) {
            for (MatchResult link : LINK.matcher(prose(page)).results().toList()) {
                count++;
                if (!exists(link.group(1).isEmpty() ? page : page.resolveSibling(link.group(1)), link.group(2))) {
                    broken.add(page + ": " + link.group());
                }
            }
        }

        assertThat(count).isGreaterThan(100);
        assertThat(broken).isEmpty();
    }

    @Test
    void everyPageThatAMessageOrACommentNamesExists() throws IOException {
        List<String> broken = new ArrayList<>();
        int count = 0;
        for (String folder :
                List.of("conf", "scripts", "protocol/src", "storage/src", "relay-server/src", "it-tests/src")) {
            for (Path file : filesIn(
                    folder, "bench|demo|soak|test|binlog-relay|.*\\.(java|js|sh|toml|ya?ml|cfg|service|properties)")) {
                for (MatchResult mention :
                        MENTION.matcher(Files.readString(file)).results().toList()) {
                    count++;
                    if (!exists(PROJECT.resolve(mention.group(1)), mention.group(2))) {
                        broken.add(file + ": " + mention.group());
                    }
                }
            }
        }

        assertThat(count).isGreaterThan(20);
        assertThat(broken).isEmpty();
    }

    @Test
    void theReadmeListsEveryPage() throws IOException {
        String readme = Files.readString(README);

        assertThat(filesIn("docs", ".*\\.md"))
                .isNotEmpty()
                .allSatisfy(page -> assertThat(readme).contains("](" + PROJECT.relativize(page) + ")"));
    }

    private static boolean exists(Path file, String anchor) throws IOException {
        return Files.exists(file)
                && (anchor.isEmpty()
                        || HEADING.matcher(prose(file))
                                .results()
                                .anyMatch(heading -> anchor.equals(anchorOf(heading.group(1)))));
    }

    /** As GitHub makes it. */
    private static String anchorOf(String heading) {
        return heading.toLowerCase(Locale.ROOT).replaceAll("[^\\w -]", "").replace(' ', '-');
    }

    private static String prose(Path page) throws IOException {
        return FENCED.matcher(Files.readString(page)).replaceAll("");
    }

    private static List<Path> filesIn(String folder, String names) throws IOException {
        try (Stream<Path> files = Files.walk(PROJECT.resolve(folder))) {
            return files.filter(file -> Files.isRegularFile(file)
                            && file.getFileName().toString().matches(names))
                    .toList();
        }
    }
}
