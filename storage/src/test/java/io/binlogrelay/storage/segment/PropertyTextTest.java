package io.binlogrelay.storage.segment;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import java.io.StringReader;
import java.util.Properties;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.Chars;
import net.jqwik.api.constraints.StringLength;

class PropertyTextTest {
    @Property(tries = 5000, seed = "1")
    void readsTextAsJavaPropertiesDo(
            @ForAll @StringLength(max = 4) @Chars({'a', 'é', '=', ':', ' ', '\t', '#', '!', '\\', '\n', '\r'})
                    String key,
            @ForAll @StringLength(max = 4) @Chars({'a', '1', '=', ':', ' ', '\f', '\\', '\n'}) String value)
            throws IOException {
        String text = "a=0\n" + key + "=" + value + "\n";
        Properties expected = new Properties();
        expected.load(new StringReader(text));

        assertThat(PropertyText.parse(text)).isEqualTo(expected);
    }
}
