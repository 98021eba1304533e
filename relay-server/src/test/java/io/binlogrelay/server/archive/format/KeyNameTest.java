package io.binlogrelay.server.archive.format;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.List;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class KeyNameTest {
    @Test
    void namesSortByNumberPastSixDigitsAndAreReadBack() {
        List<KeyName> names = LongStream.of(1, 999_999, 1_000_000, 9_999_999, 10_000_000, Integer.MAX_VALUE)
                .mapToObj(number -> new KeyName("binlog", number))
                .toList();

        assertThat(names.stream().map(KeyName::toString))
                .isSorted()
                .contains("binlog.000001", "binlog.a1000000", "binlog.d2147483647");
        assertThat(names.stream().map(name -> KeyName.parse(name.toString()))).isEqualTo(names);
    }

    @ParameterizedTest
    @ValueSource(strings = {"two words", "binlög", "a%2Fb", "a+b", "_under", "lone\udc80"})
    void anAwkwardBaseGetsAPlainNameOfItsOwn(String base) {
        KeyName name = KeyName.of(base + ".000007");

        assertThat(name.toString()).matches("_[-0-9a-f]{36}\\.000007");
        assertThat(KeyName.parse(name.toString())).isEqualTo(name).isNotEqualTo(KeyName.of(base + "x.000007"));
        assertThat(KeyName.of(name.toString()))
                .as("a source whose base is that very name")
                .isNotEqualTo(name);
    }
}
