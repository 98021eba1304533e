package io.binlogrelay.server.check;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** FilterCheckIT has the tables of real rows events, compressed ones too. */
class PatternCheckTest {
    private static final long NO_LIMIT = Long.MAX_VALUE;

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final List<Path> read = new ArrayList<>();

    @TempDir
    Path folder;

    @Test
    void namesEachPatternThatMatchesNothing() throws Exception {
        storeFilesThatCreate("shop.orders", "hr.pay");

        List<CheckResult> results = check(
                "tables = ['shop.ord*', 'shop.oders', 'HR.pay'], exclude_tables = ['*.pay', '*.cards']", NO_LIMIT);

        assertThat(results).allMatch(result -> result.level() == CheckResult.Level.WARNING);
        assertThat(results)
                .extracting(result -> result.text().replaceAll(" matches no stored table \\(searched all .*", ""))
                .containsExactly(
                        "HR.pay in tables of account u",
                        "shop.oders in tables of account u",
                        "*.cards in exclude_tables of account u");
        assertThat(results.get(0).fix()).contains("the store has hr.pay");
    }

    /** Opening a store reads the head of its oldest file, so that one is no witness. */
    @Test
    void readsNoOlderFileOnceEveryPatternHasMatched() throws Exception {
        storeFilesThatCreate("shop.a", "shop.b", "shop.c", "shop.d");

        assertThat(onlyText("tables = ['shop.c', 'shop.d']", NO_LIMIT)).startsWith("each table pattern matches");
        assertThat(read).contains(ModelMirror.path("binlog.000003")).doesNotContain(ModelMirror.path("binlog.000002"));
    }

    @Test
    void stopsAtTheLimitAndSaysHowFarItGot() throws Exception {
        storeFilesThatCreate("shop.a", "shop.b", "shop.c", "shop.d");

        assertThat(onlyText("tables = ['shop.a']", 150_000))
                .containsPattern("searched 19\\d\\.\\d KiB of 39\\d\\.\\d KiB, newest files first");
        assertThat(read).doesNotContain(ModelMirror.path("binlog.000002"));
    }

    @Test
    void goesOnPastADamagedFileAndSaysSo() throws Exception {
        storeFilesThatCreate("shop.a", "shop.b", "shop.c");
        disk.flipBit(ModelMirror.path("binlog.000002"), 1000);

        assertThat(onlyText("tables = ['shop.a', 'shop.b']", NO_LIMIT)).contains("shop.b in", "unreadable files: 1");
    }

    @Test
    void blamesNoPatternWhileNoTableIsStored() throws Exception {
        assertThat(onlyText("tables = ['shop.a']", NO_LIMIT)).contains("were not tried");
        assertThat(disk.files(ModelMirror.DIR)).isEmpty();

        store();
        assertThat(check("tables = ['shop.a']", NO_LIMIT))
                .extracting(CheckResult::level)
                .containsExactly(CheckResult.Level.OK);
    }

    @Test
    void saysThatArchivedFilesWereNotSearched() throws Exception {
        storeFilesThatCreate("shop.a", "shop.b");
        disk.restart();
        try (BinlogStore store = BinlogStore.open(disk, ModelMirror.DIR);
                LocalLedger ledger = new LocalLedger(store, disk, ModelMirror.DIR, true)) {
            ledger.save();
            store.archiveMoves().moveOutBefore(store.view().segments().get(1), file -> Place.ARCHIVE);
        }

        assertThat(onlyText("tables = ['shop.a']", NO_LIMIT)).contains("older files are only in the archive");
    }

    @Test
    void readsNothingWithoutPatterns() throws Exception {
        storeFilesThatCreate("shop.a");

        assertThat(check("dump = false", NO_LIMIT)).isEmpty();
        assertThat(read).isEmpty();
    }

    @Test
    void doesNotSaveAnIndexThatItHadToRebuild() throws Exception {
        storeFilesThatCreate("shop.a", "shop.b");
        Path index = ModelMirror.path("binlog.000001.idx");
        assertThat(disk.files(ModelMirror.DIR)).contains(index);
        disk.tamper(index, null);
        List<String> changes = new ArrayList<>();
        disk.sabotage((operation, path) -> changes.add(operation + " " + path));

        assertThat(onlyText("tables = ['shop.a']", NO_LIMIT)).startsWith("each table pattern matches");
        assertThat(changes).isEmpty();
    }

    /** Each file has about 100 kB. The store stays open, as under a running relay. */
    private void storeFilesThatCreate(String... tables) throws IOException {
        for (String table : tables) {
            log.commitRows(100_000);
            Draft create = Draft.query("CREATE TABLE " + table + " (n INT)");
            Gtid gtid = log.nextGtid("");
            log.commit(new ModelTransaction(gtid, List.of(Draft.gtid(gtid, Draft.TIME * 1_000_000), create)));
            log.rotate();
        }
        store();
    }

    private void store() throws IOException {
        new ModelMirror(disk).follow(log);
        disk.sabotageReads((operation, path) -> read.add(path));
    }

    private String onlyText(String accountKeys, long maxBytes) throws Exception {
        List<CheckResult> results = check(accountKeys, maxBytes);
        assertThat(results).hasSize(1);
        return results.get(0).text();
    }

    private List<CheckResult> check(String accountKeys, long maxBytes) throws Exception {
        Path config = Files.writeString(folder.resolve("relay.toml"), """
                server_id = 9001
                data_dir = '%s'
                accounts = [{ user = 'u', password = 'p', %s }]
                source = { addresses = ['a'], user = 'u', password = 'p' }
                """.formatted(ModelMirror.DIR, accountKeys));
        return PatternCheck.run(ConfigFile.load(config), disk, maxBytes);
    }
}
