package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.offline.ShippedArchive;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class VerifyArchiveTest {
    @TempDir
    Path folder;

    private ArchiveCommands cli;
    private ShippedArchive archive;

    @BeforeEach
    void ship() throws IOException {
        cli = new ArchiveCommands(folder).write(6);
        archive = cli.archive.ship(cli.log);
    }

    @AfterEach
    void close() throws IOException {
        cli.close();
    }

    @Test
    void filesThatTwoHistoriesShareAreReadOnce() throws IOException {
        ArchivedHistory own = archive.contents().histories().get(0);
        archive.contents().write(new ArchivedHistory(8, 1, 1, null, null, own.generations()));
        archive.bucket.clearRequests();

        assertThat(cli.expect(0, "verify", ShippedArchive.URL))
                .contains("6 files", "no faults", "1 file(s) are only in parts");
        assertThat(archive.bucket.requests(FakeBucket.Verb.GET))
                .doesNotHaveDuplicates()
                .filteredOn(request -> request.key().startsWith("files/"))
                .hasSize(10);
    }

    @Test
    void whatAHealthySourceMayDoIsNoFault() throws IOException {
        cli.log
                .restart("other")
                .commitAny(30)
                .crash()
                .commitAny(3)
                .dieAtStart(false)
                .restart("other")
                .commitAny(3)
                .rotate(Checksum.NONE)
                .rotate();
        cli.log.commitRows(700_000);
        archive.ship(cli.log.rotate());

        assertThat(cli.expect(0, "verify", "--archive"))
                .contains(archive.mirror.view().segments().size() + " files");
    }

    @Test
    void namesEachDamagedOrMissingKeyAndGoesOn() {
        String flipped = archive.flip(archive.key("files", "binlog.000002"));
        String deleted = archive.key("files", "binlog.000003");
        archive.bucket.remove(deleted);
        String record = archive.flip(archive.key("records", "binlog.000005"));
        String part = archive.flip(archive.key("parts", "binlog.000006"));

        assertThat(cli.expect(1, "verify", "--archive"))
                .contains(flipped + " fails", deleted + " is missing", record, part, "no sound copy", "4 faults");
    }

    @Test
    void saysWhenAnotherCopyIsSound() throws IOException {
        String flipped = archive.flip(archive.key("files", "binlog.000002"));
        String copy = archive.whole(archive.mirror.segment("binlog.000002")).object();

        assertThat(cli.expect(1, "verify", "--archive", "--json"))
                .contains(flipped, "another copy is sound: " + copy, "\"ok\": false");
    }

    @Test
    void namesEachGapButNoneBelowTheFloor() throws IOException {
        Stream.of(1, 3, 4).forEach(number -> archive.bucket.remove(archive.key("records", "binlog.00000" + number)));
        assertThat(cli.expect(1, "verify", "--archive"))
                .contains(
                        "binlog.000001 at offset 0: there is a gap",
                        "binlog.000003 at",
                        "to binlog.000004",
                        "2 faults");

        archive.contents().writeFloor(cli.log.uuid() + "-0", KeyName.of("binlog.000005"));
        assertThat(cli.expect(0, "verify", "--archive")).contains("2 files");
    }

    @Test
    void aFileThatIsOnlyPartlyThereIsFoundByTheNextOnesLink() throws IOException {
        cli.commit(cli.log);
        archive.ship(cli.write(1).log);
        archive.bucket.remove(archive.key("records", "binlog.000006"));

        assertThat(cli.expect(1, "verify", "--archive"))
                .contains("binlog.000006 at", "as the link of binlog.000007 shows", "1 fault");
    }

    @Test
    void aRecordThatMisdescribesItsFileIsAFault() throws IOException {
        Segment file = archive.mirror.segment("binlog.000002");
        FileRecord sound = archive.whole(file);
        archive.contents()
                .write(FileRecord.of(
                        sound.origin(),
                        file,
                        archive.mirror.store().reader().index(file),
                        sound.sha256(),
                        sound.stored(),
                        5,
                        7));

        assertThat(cli.expect(1, "verify", "--archive")).contains("other GTIDs or times", "1 fault");
    }

    @Test
    void gtidsThatNoFileHoldsAreAFault() throws IOException {
        archive.ship(cli.log
                .claim(GtidSet.parse("00000000-0000-0000-0000-000000000009:1-5"))
                .rotate()
                .commitAny(1));
        ArchivedHistory history = archive.contents().histories().get(0);
        ArchivedGeneration generation = history.newest();
        Manifest bare = new Manifest(cli.log.uuid(), 1, "8.4.0", GtidSet.EMPTY, null);
        archive.contents()
                .write(new ArchivedHistory(
                        7,
                        99,
                        99,
                        null,
                        null,
                        List.of(new ArchivedGeneration(
                                1, generation.origin(), 0, bare.encode(), Map.of(), generation.runs()))));

        assertThat(cli.expect(1, "verify", "--archive")).contains("differ in 00000000-0000-0000-0000-000000000009:1-5");
    }

    @Test
    void aDamagedHistoryIsNamed() throws IOException {
        archive.ship(cli.log);
        String newest = archive.flip(
                archive.contents().historyRevisions().get(7L).get(1).key());

        assertThat(cli.expect(1, "verify", "--archive")).contains(newest, "6 files", "1 fault");
    }

    @Test
    void aPartThatARelayReplacesMeanwhileIsNoFault() throws IOException {
        String old = archive.key("parts", "binlog.000006");
        String merged = archive.part(archive.mirror.view().active(), 0);
        byte[] bytes = archive.bucket.bytes(merged);
        archive.bucket.remove(merged);
        archive.bucket.hook(request -> {
            if (request.key().equals(old)) {
                archive.bucket.replace(merged, bytes);
                archive.bucket.remove(old);
            }
        });

        assertThat(cli.expect(0, "verify", "--archive")).contains("6 files");
    }

    @Test
    void mistakesGetTheirNextStep() throws IOException {
        assertThat(cli.runAsGiven("verify", ShippedArchive.URL)).isEqualTo(2);
        assertThat(cli.printed()).contains("Give --config FILE too");
        assertThat(cli.expect(2, "verify", "https://user:word@example/bucket")).doesNotContain("word");
        assertThat(cli.expect(2, "verify", "--archive", cli.data.toString())).contains("not both");

        archive.bucket.keys().forEach(archive.bucket::remove);
        assertThat(cli.expect(1, "verify", "s3://bucket/other")).contains("s3://bucket/other/ holds no archive");
        assertThat(cli.expect(1, "find", "--archive")).contains("holds no binlog");

        Files.writeString(cli.config, "data_dir = \"data\"\n");
        assertThat(cli.expect(2, "verify", "--archive")).contains("has no [archive]");
        assertThat(cli.expect(2, "top", "--archive")).contains("has no [archive]");
    }
}
