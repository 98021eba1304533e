package io.binlogrelay.storage.segment;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import java.time.Instant;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FileNameTest {
    @ParameterizedTest
    @ValueSource(strings = {"../a.000001", "a/b.000001", "a\n.000001", "a\0.000001", "a.1", "a.b", ".", "..", ""})
    void refusesFoldersLineFeedsAndNamesWithoutANumber(String name) {
        assertThat(FileName.parse(name)).isNull();
    }

    @ParameterizedTest
    @ValueSource(strings = {".000001", " a\t\r\u2028.000001", "b\udcfccher.000001", "\\\udcfc\ud83d\udc80.000001"})
    void anOddNameSurvivesInALinkAndBehindAGenerationsPrefix(String name) {
        SegmentLink link = new SegmentLink(new Position(name, 4), 0, Instant.EPOCH);
        ServedName served = ServedName.qualified(2, new UUID(1, 1), name);

        assertThat(SegmentLink.decode(link.encode())).isEqualTo(link);
        assertThat(ServedName.parse(served.toString())).isEqualTo(served);
    }

    @Test
    void aNumberHasSixToTenAsciiDigits() {
        assertThat(FileName.parse("a.b.9999999999")).isEqualTo(new FileName("a.b", 9_999_999_999L));
        assertThat(new String[] {"a.12345", "a.12345678901", "a.-00001", "a.00000\u0661", "000001"})
                .allSatisfy(name -> assertThat(FileName.parse(name)).isNull());
    }

    @Test
    void theLimitCountsCharacters() {
        assertThat(FileName.parse("ü".repeat(255) + ".000001")).isNotNull();
        assertThat(FileName.parse("x".repeat(256) + ".000001")).isNull();
    }
}
