package io.binlogrelay.storage.verify;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileScan;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** What verify says of the GTIDs in loose files, and of files that are no binlog of a supported server. */
class PlainFilesTest {
    private final Random random = new Random(1);
    private final ModelLog log = new ModelLog(1, random);

    @TempDir
    Path dir;

    @Test
    void aGtidTwiceInOneFileIsAFaultAtTheSecond() throws IOException {
        commit(1, 3, 2);
        int second = log.active().size();
        commit(3, 4, 1);

        assertThat(verify().faults()).singleElement().satisfies(fault -> {
            assertThat(fault.offset()).isEqualTo(second);
            assertThat(fault.detail()).contains(gtid(3) + " stands twice", "1 later");
        });
    }

    @Test
    void aGapIsANoteUnlessALaterTransactionFillsIt() throws IOException {
        commit(1, 4, 2);
        log.rotate();
        assertThat(verify().faults()).isEmpty();
        assertThat(verify().notes()).singleElement().asString().contains("skip " + gtid(3));

        log.purgeOldest();
        assertThat(verify().notes()).as("a gap from before these files").isEmpty();
    }

    @Test
    void gtidsOutOfOrderAreSound() throws IOException {
        commit(2, 5, 1);
        log.rotate();
        commit(4, 3);

        assertThat(verify().faults()).isEmpty();
        assertThat(verify().notes()).isEmpty();
    }

    @Test
    void anOmittedGtidIsANoteAndMustNotBeUsedAgain() throws IOException {
        commit(1, 2);
        log.rotateOmitting(GtidSet.of(gtid(2)));
        assertThat(verify().faults()).isEmpty();
        assertThat(verify().notes()).singleElement().asString().contains("omits " + gtid(2));

        commit(2);
        assertThat(verify().faults()).singleElement().asString().contains(gtid(2) + ", which earlier files hold too");
    }

    @Test
    void aGtidThatTheFirstFileOmitsIsANoteButOneThatIsCutOffIsAFault() throws IOException {
        commit(1, 2);
        log.rotateOmitting(GtidSet.of(gtid(2))).purgeOldest();
        int cut = log.active().size();
        commit(3);
        List<Path> files = write(log.rotate().files());
        assertThat(verify(files).faults()).isEmpty();

        Files.write(files.get(0), Arrays.copyOf(Files.readAllBytes(files.get(0)), cut));
        assertThat(verify(files).faults()).singleElement().asString().contains("differ in " + gtid(2) + "-3");
    }

    @Test
    void aFileThatIsCutToItsFormatDescriptionIsAFault() throws IOException {
        log.rotate().purgeOldest();
        ModelFile middle = log.rotate().active();
        commit(1);
        List<Path> files = write(log.rotate().files());
        Files.write(files.get(1), Arrays.copyOf(middle.bytes(), middle.events().higherKey(4)));

        assertThat(verify(files).faults()).singleElement().asString().contains("differ in " + gtid(1));
    }

    @Test
    void filesOfFailedStartsAreNotes() throws IOException {
        commit(1);
        log.dieAtStart(false).dieAtStart(true).crash();
        commit(2);

        assertThat(verify().faults()).isEmpty();
        assertThat(verify().notes())
                .filteredOn(note -> note.contains("has no Previous_gtids"))
                .hasSize(2);
    }

    @Test
    void namesFilesOfOtherKinds() throws IOException {
        assertThat(faultOf(sealed(description("10.5.15-MariaDB-log"))).detail()).contains("MariaDB (10.5.15-");
        assertThat(faultOf(sealed(description("8.0.17").withFlags(0x40))).detail())
                .contains("relay log");

        // Before 5.6 the event has no checksum, so its own entry in the table of lengths covers all of its body.
        Draft old = description("5.1.43-log");
        old.body()[57 + EventType.FORMAT_DESCRIPTION - 1] = (byte) (old.body().length + 4);
        byte[] bytes = sealed(old);
        ByteBuffer.wrap(bytes).putInt(bytes.length - 4, 0);
        assertThat(faultOf(bytes).detail()).contains("MySQL 5.1.43-log", "5.7 or later");
    }

    @Test
    void namesAServerThatWritesNoPreviousGtids() throws IOException {
        byte[] first = sealed(description("5.6.51-log"));
        byte[] second = Draft.query("BEGIN").at(4 + first.length, 1, Checksum.CRC32);

        assertThat(faultOf(ByteBuffer.allocate(first.length + second.length)
                                .put(first)
                                .put(second)
                                .array())
                        .detail())
                .contains("MySQL 5.6.51-log", "5.7 or later");
    }

    @Test
    void doesNotTakeADamagedDescriptionForAnotherKind() throws IOException {
        byte[] older = sealed(description("5.7.20"));
        older[19 + 2 + 2] = '5';
        byte[] flagged = sealed(description("8.4.2"));
        flagged[17] |= 0x40;

        assertThat(faultOf(older).detail()).contains("checksum");
        assertThat(faultOf(flagged).detail()).contains("checksum");
    }

    private Gtid gtid(long number) {
        return new Gtid(new GtidSource(log.uuid(), ""), number);
    }

    private void commit(long... numbers) {
        for (long number : numbers) {
            log.commit(ModelTransaction.rows(gtid(number), random, 10));
        }
    }

    private static Draft description(String version) {
        Draft draft = Draft.description(Checksum.CRC32, 0);
        ByteBuffer.wrap(draft.body()).put(2, version.getBytes(US_ASCII));
        return draft;
    }

    private static byte[] sealed(Draft description) {
        return description.at(4, 1, Checksum.CRC32);
    }

    private BinlogFault faultOf(byte[] events) throws IOException {
        Path file = Files.write(dir.resolve("other.000001"), FileScan.withMagic(events, events.length));
        return verify(List.of(file)).faults().get(0);
    }

    private List<Path> write(List<ModelFile> files) throws IOException {
        List<Path> paths = new ArrayList<>();
        for (ModelFile file : files) {
            paths.add(Files.write(dir.resolve(file.name()), file.bytes()));
        }
        return paths;
    }

    private Verifier.Report verify() throws IOException {
        return verify(write(log.files()));
    }

    private static Verifier.Report verify(List<Path> files) throws IOException {
        return Verifier.files(new LocalDisk(), files, (file, done, total) -> {});
    }
}
