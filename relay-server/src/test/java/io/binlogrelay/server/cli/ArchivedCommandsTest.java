package io.binlogrelay.server.cli;

import static io.binlogrelay.server.cli.ArchiveCommands.time;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.offline.BucketSession;
import io.binlogrelay.server.archive.offline.OfflineStore;
import io.binlogrelay.server.archive.offline.ShippedArchive;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.ConfigException;
import io.binlogrelay.server.config.ConfigFile;
import io.binlogrelay.server.export.ExportRange;
import io.binlogrelay.server.export.ExportRequest;
import io.binlogrelay.server.export.Exporter;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.search.BusiestTables;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Top;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Random;
import java.util.Set;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** Of twelve files, the last two are on the disk. Real servers and a real bucket take part in ArchiveRecoveryIT. */
class ArchivedCommandsTest {
    @TempDir
    Path folder;

    private ArchiveCommands cli;
    private ShippedArchive archive;
    private String output;

    @BeforeEach
    void ship() throws IOException {
        cli = new ArchiveCommands(folder).write(12);
        archive = cli.archive.ship(cli.log).keepOnDisk(2);
        output = folder.resolve("out").toString();
    }

    @AfterEach
    void close() throws IOException {
        cli.close();
    }

    @Test
    void aLookupByGtidOrTimeTouchesOneObjectAndNamesIt() {
        for (String wanted : List.of(cli.gtid(10), time(10))) {
            assertThat(cli.expect(0, "locate", wanted, "--json"))
                    .contains("\"path\": \"" + ShippedArchive.URL + archive.key("files", "binlog.000005"), cli.gtid(10))
                    .doesNotContain("oldest");
            assertThat(archive.bucket.requests()).hasSize(2);
            assertThat(archive.filesRead()).containsExactly("binlog.000005");
        }
        assertThat(cli.expect(0, "locate", time(0))).contains("the oldest stored transaction");
    }

    @Test
    void aSearchReadsOnlyTheFilesOfItsRange() {
        assertThat(cli.expect(0, "find", "--since", time(8), "--until", time(11)))
                .contains("Found 3 transactions", "shop.t8 ", "shop.t10 ");
        // A reader that comes to a file's end has the next one fetched.
        assertThat(archive.filesRead())
                .contains("binlog.000004", "binlog.000005")
                .isSubsetOf("binlog.000004", "binlog.000005", "binlog.000006");

        assertThat(cli.expect(0, "top")).contains("48 rows in 24 tables");
    }

    @Test
    void anExportReadsOnlyTheFilesOfItsRange() {
        assertThat(cli.expect(0, "export", "--after", cli.log.uuid() + ":1-7", "--before", time(12), "-o", output))
                .contains(":8-11\n");
        assertThat(archive.filesRead()).isSubsetOf("binlog.000004", "binlog.000005", "binlog.000006", "binlog.000007");
    }

    @Test
    void whatNeedsOnlyLocalFilesOpensNoBucketAndNeedsNoSecret() throws IOException {
        Files.writeString(
                cli.config, Files.readString(cli.config).replace("secret_key = \"S\"", "secret_key_file = \"absent\""));

        assertThat(cli.expect(0, "locate", time(22))).contains(cli.data.toString());
        cli.expect(0, "locate", cli.gtid(21));
        cli.expect(0, "find", "--since", time(21));
        cli.expect(0, "top", "--since", time(21));
        cli.expect(0, "undo", cli.gtid(21), "-o", output + ".binlog");
        cli.expect(0, "export", "--after", cli.log.uuid() + ":1-21", "--before", "end", "-o", output);
        assertThat(cli.expect(0, "verify")).contains("The archive was not checked", "2 files");
        assertThat(cli.expect(1, "locate", cli.gtid(3))).contains("only in the archive", "secret_key_file");
        assertThat(archive.sessions()).isZero();
    }

    @Test
    void withAFolderAloneEachAnswerSaysWhatWasNotSearched() {
        String data = cli.data.toString();
        for (List<String> command : List.of(
                List.of("find", data),
                List.of("top", data, "--json"),
                List.of("locate", data, cli.gtid(3)),
                List.of("undo", data, cli.gtid(3), "-o", output),
                List.of("export", data, "--before", "end", "-o", output))) {
            cli.runAsGiven(command.toArray(String[]::new));
            assertThat(cli.printed())
                    .contains("before binlog.000011 are only in the archive, and were not searched", "--config");
        }
    }

    @Test
    void aFolderThatHasLostItsLedgerSaysSoAndTheBucketAloneStillAnswers() throws IOException {
        Files.delete(cli.data.resolve("archive/ledger"));
        assertThat(cli.expect(1, "locate", cli.gtid(3)))
                .contains("no archived copy of binlog.000001 and 9 more", "--archive");

        Files.delete(cli.data.resolve("archive/history.json"));
        assertThat(cli.expect(0, "find")).contains("Found 4", "does not say what the archive holds");
        assertThat(cli.expect(0, "find", "--archive")).contains("Found 24", "from the archive alone");
    }

    @Test
    void withNoFolderAllComesFromTheBucketAcrossAFailoverAndNothingIsWritten() throws IOException {
        ModelLog standby = new ModelLog(2, new Random(2));
        cli.committed.forEach(standby::commit);
        cli.commit(standby);
        archive.ship(standby);
        Files.writeString(cli.config, Files.readString(cli.config).replaceFirst("data_dir.*", ""));

        assertThat(cli.expect(0, "export", "--before", "end", "-o", output)).contains("25 transactions");
        assertThat(cli.expect(0, "undo", cli.gtid(3), "-o", output + ".binlog")).contains("rows to insert again: 2");
        assertThat(cli.expect(0, "locate", cli.gtid(25)))
                .contains(ShippedArchive.URL + "parts/" + standby.uuid() + "-0/binlog.000001/");
        assertThat(cli.expect(1, "export", "--before", time(26), "-o", output + "2"))
                .contains("is beyond the store", "from the archive alone");
        assertThat(cli.expect(0, "verify", "--archive")).contains("13 files", "no faults");

        assertThat(archive.bucket.requests())
                .extracting(FakeBucket.Request::verb)
                .containsOnly(FakeBucket.Verb.GET, FakeBucket.Verb.LIST);
    }

    @Test
    void aGapIsRefusedByExportAndUndoAndNotedBySearches() {
        archive.bucket.remove(archive.key("records", "binlog.000005"));

        assertThat(cli.expect(1, "export", "--archive", "--before", "end", "-o", output))
                .contains("binlog.000005");
        assertThat(cli.expect(1, "undo", "--archive", cli.gtid(3), "-o", output))
                .contains("binlog.000005", "Nothing was written");
        assertThat(cli.expect(1, "locate", "--archive", cli.gtid(9)))
                .contains("in no file that can be read", "binlog.000005");
        assertThat(cli.expect(1, "find", "--archive")).contains("Found 22", "binlog.000005");
        assertThat(Path.of(output)).doesNotExist();
        cli.expect(0, "export", "--archive", "--after", cli.log.uuid() + ":1-11", "--before", time(20), "-o", output);
    }

    @Test
    void aHoleInTheNewestFileMakesTheEndEarlyAndIsNotPassedOver() throws IOException {
        cli.commit(cli.log);
        long afterHole = archive.mirror.follow(cli.log).view().active().size();
        cli.commit(cli.log);
        archive.part(archive.mirror.follow(cli.log).view().active(), afterHole);

        assertThat(cli.expect(1, "export", "--archive", "--before", "end", "-o", output))
                .contains("can be read only up to binlog.000012:")
                .doesNotContain("data_dir");
        assertThat(cli.expect(1, "undo", "--archive", cli.gtid(3), "-o", output))
                .contains("can be read only up to");
        assertThat(cli.expect(1, "top", "--archive")).contains("24 tables", "can be read only up to");
        assertThat(cli.expect(1, "verify", "--archive"))
                .contains("binlog.000012", "no part for the bytes from there to " + afterHole);
        cli.expect(0, "export", "--archive", "--before", cli.gtid(24), "-o", output);
    }

    @Test
    void aHoleIsAlsoReportedWhenSeveralPartsComeBeforeIt() throws IOException {
        for (int part = 0; part < 3; part++) {
            long start = archive.mirror.view().active().size();
            cli.commit(cli.log);
            Segment active = archive.mirror.follow(cli.log).view().active();
            if (part != 1) {
                archive.part(active, start);
            }
        }

        assertThat(cli.expect(1, "export", "--archive", "--before", "end", "-o", output))
                .contains("can be read only up to binlog.000012:");
    }

    @Test
    void aDamagedNewestHistoryMakesTheEndEarly() {
        String sound = archive.bucket.keys().stream()
                .filter(key -> key.startsWith("histories/"))
                .findFirst()
                .orElseThrow();
        archive.bucket.replace(sound.replaceFirst("/\\d{15}\\.", "/999999999999999."), archive.bucket.bytes(sound));

        assertThat(cli.expect(1, "export", "--archive", "--before", "end", "-o", output))
                .contains("is damaged, and may go further");
    }

    @Test
    void anArchiveThatHasLostAllItsRecordsAndPartsFailsVerify() {
        archive.bucket.keys().stream()
                .filter(key -> key.matches("(records|parts)/.*"))
                .forEach(archive.bucket::remove);

        assertThat(cli.expect(1, "verify", "--archive")).contains("there is a gap");
    }

    @Test
    void anExportToADataFoldersEndSaysThatTheBucketMayHaveMore() {
        assertThat(cli.expect(0, "export", "--before", "end", "-o", output)).contains("another may have archived more");
    }

    @Test
    void aBucketThatFailsForAMomentIsTriedAgain() {
        AtomicInteger requests = new AtomicInteger();
        archive.bucket.hook(request -> {
            if (requests.incrementAndGet() <= 3) {
                throw new BucketException("slow down", null);
            }
        });

        assertThat(cli.expect(0, "locate", cli.gtid(3))).contains("binlog.000002:");
    }

    @Test
    void aBucketThatFailsHalfwayGivesAnErrorAndNoOutput() {
        archive.bucket.hook(request -> {
            if (request.key().contains("binlog.000007")) {
                throw new BucketException("the server is away", null);
            }
        });

        for (List<String> command : List.of(
                List.of("find", "--json"),
                List.of("top"),
                List.of("verify", "--archive"),
                List.of("undo", cli.gtid(1), "-o", output),
                List.of("export", "--before", "end", "-o", output))) {
            assertThat(cli.expect(1, command.get(0), command.stream().skip(1).toArray(String[]::new)))
                    .contains("after 4 tries: the server is away");
            assertThat(cli.out()).isEmpty();
        }
        assertThat(folder.toFile().list()).containsExactlyInAnyOrder("data", "relay.toml");
    }

    @Test
    void aDamagedObjectIsNamedAndNotTakenForAPurge() {
        String key = archive.flip(archive.key("files", "binlog.000003"));

        assertThat(cli.expect(1, "export", "--before", "end", "-o", output))
                .contains(key)
                .doesNotContain("purged");
    }

    @Test
    void filesThatTheRelayMovesOutDuringAnExportAreReadFromTheBucket() throws IOException {
        // The first of these was recorded before the command began, the second was not, and the third was still open.
        cli.write(1);
        cli.commit(cli.log);
        archive.mirror.follow(cli.log);
        ArchiveConfig config = archiveConfig();
        try (OfflineStore opened =
                OfflineStore.withArchive(new LocalDisk(), cli.data, () -> archive.open(config, null))) {
            cli.commit(cli.log);
            archive.ship(cli.write(1).log).keepOnDisk(1);

            ExportRange range = ExportRange.of(
                    History.of(opened.store()),
                    new ExportRequest(null, new ExportRequest.Before.StoreEnd(), GtidSet.EMPTY, List.of()));
            assertThat(Exporter.write(
                                    opened.store(),
                                    range,
                                    name -> OutputStream.nullOutputStream(),
                                    (file, done, total) -> {})
                            .transactions())
                    .isEqualTo(27);
            assertThat(opened.whereIs(opened.store().view().find("binlog.000012")))
                    .startsWith(ShippedArchive.URL + "files/");
        }
    }

    @Test
    void tooLittleRoomIsExplainedWithTheSizeNeeded() throws IOException {
        cli.log.commitRows(3 << 20);
        archive.ship(cli.log);
        FakeDisk disk = new FakeDisk();
        disk.leaveFree(1 << 20);

        try (BucketSession session = archive.open(archiveConfig(), null)) {
            assertThatThrownBy(() -> OfflineStore.fromBucket(disk, Path.of("/tmp/store"), session))
                    .hasMessageContainingAll("/tmp has too little room", "3.0 MiB", "TMPDIR");
        }
    }

    @Test
    void theBusiestTablesKeepToTheDiskAndSaySo() throws IOException {
        BusiestTables busiest =
                new BusiestTables(archive.mirror.store(), InstantSource.fixed(Instant.parse(time(10))), Pace.NONE);
        busiest.look();
        busiest.refresh();

        assertThat(busiest.look().tableCount()).isEqualTo(4);
        assertThat(busiest.look().note()).contains("Only the files on the disk count", "binlog.000010");
    }

    @Test
    void aSearchInTheRelayFailsRatherThanAnswerShort() {
        Criteria all = new Criteria(Set.of(), null, null, TableFilter.NONE);

        assertThatThrownBy(() -> new Top(true, 0).count(new Search(archive.mirror.store(), all, Pace.NONE)))
                .isInstanceOf(ArchiveUnavailableException.class);
    }

    private ArchiveConfig archiveConfig() throws IOException {
        try {
            return ConfigFile.archive(cli.config).config();
        } catch (ConfigException e) {
            throw new IOException(e);
        }
    }
}
