package io.binlogrelay.server.archive.bucket;

import static org.assertj.core.api.Assertions.assertThat;

import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.junit.jupiter.api.Test;

class KeySpanTest {
    @Property(tries = 5000)
    void whatIsSentCoversEveryKeyOfTheSpan(
            @ForAll("names") String prefix, @ForAll("names") String after, @ForAll("names") String rest) {
        for (KeySpan span : new KeySpan[] {new KeySpan(prefix, after), new KeySpan(prefix, prefix + after)}) {
            String key = prefix + rest;
            if (span.holds(key)) {
                assertThat(key)
                        .startsWith(span.prefixToSend())
                        .isGreaterThan(span.startToSend().orElse(""));
                assertThat(span.endsBefore(key)).isFalse();
            }
        }
    }

    @Test
    void asksNothingThatSeaweedAnswersWrongly() {
        assertThat(new KeySpan("p/b.", "p/b.07").startToSend()).contains("p/b.06~");
        assertThat(new KeySpan("p/b.", "p/b.10").startToSend()).contains("p/b.1.~");
        assertThat(new KeySpan("p/", "a").startToSend()).isEmpty();
        assertThat(new KeySpan("p/U-1", "p/U-1/b").prefixToSend()).isEqualTo("p/U-");
    }

    @Provide
    Arbitrary<String> names() {
        return Arbitraries.strings().withChars(" ./01~é").ofMaxLength(3);
    }
}
