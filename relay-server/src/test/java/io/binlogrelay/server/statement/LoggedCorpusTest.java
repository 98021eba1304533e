package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.SoftAssertions.assertSoftly;

import io.binlogrelay.server.statement.LoggedStatement.Unknown;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.net.URLDecoder;
import java.util.ArrayList;
import java.util.List;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Statements as real servers logged them. The head of the fixture gives its format. */
class LoggedCorpusTest {
    record Entry(LoggedText logged, String expected) {}

    @ParameterizedTest
    @ValueSource(ints = {50720, 80033, 80402, 90600})
    void tellsTheTablesOfWhatAServerLogged(int version) {
        List<Entry> entries = corpus().stream()
                .filter(entry -> entry.logged().serverVersion() == version)
                .toList();

        assertThat(entries).hasSizeGreaterThan(150);
        assertSoftly(softly -> entries.forEach(entry -> {
            var found = softly.assertThat(LoggedStatement.of(entry.logged()))
                    .describedAs("%s", new String(entry.logged().text(), ISO_8859_1));
            if (entry.expected().equals("unknown")) {
                found.isInstanceOf(Unknown.class);
            } else {
                found.isEqualTo(Verdicts.verdict(entry.expected()));
            }
        }));
    }

    static List<Entry> corpus() {
        List<Entry> entries = new ArrayList<>();
        for (String line : lines()) {
            String[] fields = line.split("\\|", 6);
            byte[] text =
                    URLDecoder.decode(fields[5].replace("+", "%2B"), ISO_8859_1).getBytes(ISO_8859_1);
            for (String version : fields[0].split(" ")) {
                LoggedText logged = new LoggedText(
                        text,
                        fields[3],
                        Long.parseLong(fields[1], 16),
                        Integer.parseInt(fields[2]),
                        Integer.parseInt(version));
                entries.add(new Entry(logged, fields[4]));
            }
        }
        return entries;
    }

    private static List<String> lines() {
        try (InputStream in = LoggedCorpusTest.class.getResourceAsStream("logged-statements.txt")) {
            return new String(in.readAllBytes(), UTF_8)
                    .lines()
                    .filter(line -> !line.startsWith("#"))
                    .toList();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }
}
