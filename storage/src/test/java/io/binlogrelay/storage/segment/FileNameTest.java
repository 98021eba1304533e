package io.binlogrelay.storage.segment;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class FileNameTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        binlog.000001        | binlog.000001
        my $bin%.2147483647  | my $bin%.2147483647
        bücher.1000000       | b\\x00fccher.1000000
        a\\x0041.000001      | a\\x005cx0041.000001
        😀.000001            | \\xd83d\\xde00.000001
        """)
    void everyNameThatMysqlNumbersHasOneAsciiFormOnDisk(String name, String entry) {
        assertThat(FileName.onDisk(name)).isEqualTo(entry);
        assertThat(FileName.fromDisk(entry)).isEqualTo(name);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {
                "../a.000001",
                "a/b.000001",
                "..000001",
                ".000001",
                "a\n.000001",
                "a\0.000001",
                "�.000001",
                "a.1",
                "a.b"
            })
    void refusesFoldersControlCharactersAndNamesWithoutANumber(String name) {
        assertThat(FileName.parse(name)).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {"a\\x002fb.000001", "\\x0061.000001", "a\\b.000001", "ü.000001", "binlog.000001.idx"})
    void otherEntriesOfAFolderAreNoBinlogs(String entry) {
        assertThat(FileName.fromDisk(entry)).isNull();
    }

    @Test
    void theLimitCountsBytesOnDisk() {
        assertThat(FileName.parse("x".repeat(230) + ".000001")).isNotNull();
        assertThat(FileName.parse("x".repeat(225) + "ü.000001")).isNull();
    }
}
