package io.binlogrelay.storage.local;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DiskNameTest {
    private static final String LONG = "ж".repeat(100);
    private static final Path FOLDER = ModelMirror.DIR.resolve("0001");

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1)).commitAny(1);

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
        binlog.000001        | binlog.000001
        my $bin%.2147483647  | my $bin%.2147483647
        bücher.1000000       | b\\x00fccher.1000000
        a\\x0041.000001      | a\\x005cx0041.000001
        😀.000001            | \\xd83d\\xde00.000001
        .000001              | \\x002e000001
        a\tb.000001          | a\\x0009b.000001
        b\udcfccher.000001   | b\\xdcfccher.000001
        """)
    void everyNameThatMysqlNumbersHasOneAsciiForm(String name, String entry) {
        assertThat(DiskName.of(name)).isEqualTo(entry);
        assertThat(DiskName.binlogOf(entry, entry)).isEqualTo(name);
    }

    @ParameterizedTest
    @ValueSource(
            strings = {"a\\x002fb.000001", "\\x0061.000001", "a\\b.000001", "ü.000001", ".a.000001", "a.000001.idx"})
    void otherEntriesOfAFolderAreNoBinlogs(String entry) {
        assertThat(DiskName.binlogOf(entry, entry)).isNull();
    }

    /** The abbreviation is part of the folder's format, so it must never change. */
    @Test
    void onlyABaseAbove230BytesOnDiskIsAbbreviated() {
        assertThat(DiskName.of("x".repeat(230) + ".000001")).isEqualTo("x".repeat(230) + ".000001");
        assertThat(DiskName.of("x".repeat(231) + ".000001"))
                .isEqualTo("x".repeat(120) + "\\h7aacb8b8-fb43-30fb-8a24-8a7885665e44.000001");
    }

    @Test
    void theStoreOpensAgainWithOddBasesAndTwoThatStartAlike() throws IOException {
        for (String base : List.of(LONG + "a", LONG + "b", "", "\r\udcfc")) {
            log.restart(base).commitAny(1).rotate();
        }
        new ModelMirror(disk).follow(log).close();

        try (ModelMirror mirror = new ModelMirror(disk)) {
            assertThat(mirror.view().segments())
                    .extracting(Segment::name)
                    .isEqualTo(log.files().stream().map(file -> file.name()).toList());
        }
    }

    @Test
    void aDamagedOrLostBaseStopsTheStartUnlessARotationHasWrittenItAgain() throws IOException {
        ModelMirror mirror = new ModelMirror(disk).follow(log.restart(LONG));
        Path base = FOLDER.resolve(DiskName.abbreviation(DiskName.of(LONG + ".000001")) + ".base");

        disk.flipBit(base, 500);
        assertThatThrownBy(() -> BinlogStore.openReadOnly(disk, ModelMirror.DIR))
                .hasMessageContainingAll(base.toString(), "missing or damaged");
        disk.tamper(base, null);
        assertThatThrownBy(() -> BinlogStore.openReadOnly(disk, ModelMirror.DIR))
                .hasMessageContainingAll(base.toString(), "missing or damaged");

        mirror.follow(log.rotate()).close();
        assertThat(mirror.view().active().name()).isEqualTo(log.active().name());
    }

    @Test
    void theBaseGoesWithItsGeneration() throws IOException {
        new ModelMirror(disk).follow(log.restart(LONG)).close();
        for (String entry : disk.list(FOLDER)) {
            if (entry.matches(".*\\.\\d{6}")) {
                disk.delete(FOLDER.resolve(entry));
            }
        }

        BinlogStore.open(disk, ModelMirror.DIR).close();

        assertThat(disk.list(ModelMirror.DIR)).doesNotContain("0001");
    }
}
