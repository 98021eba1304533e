package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.Random;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * A log is written as letters: g is a transaction with the next GTID, a is an anonymous one, and / begins a file. A
 * capital is a transaction of several blocks. The first that the client may lack follows a !.
 */
class SkippedAnonymousTest {
    private final FakeDisk disk = new FakeDisk();
    private final Random random = new Random(1);
    private final ModelLog log = new ModelLog(1, random);
    private ModelMirror mirror = new ModelMirror(disk);
    private Position marked;
    private Segment chosen;

    @ParameterizedTest
    @CsvSource({
        "g/!aa/, A:1",
        "g/!aa/g, A:1",
        "g/!a/a//g, A:1",
        "g/!Aa/g, A:1",
        "g/a/g/!a/g, A:1-2",
        "g/!a/g, 'A:1,B:1-9'",
        "g/ag!aa/g, A:1-2",
        "g/aG!a/g, A:1-2",
        "g/ag!Aa/g, A:1-2",
        "g/aAgg!A/g, A:1-3"
    })
    void aClientThatHasNoLaterGtidIsRefusedAtTheFirstThatItMayLack(String letters, String has) throws IOException {
        mirror.follow(write(letters));

        assertThat(start(has)).contains(namesMarked(), "gtid_mode", "Replicate by position");
    }

    @ParameterizedTest
    @CsvSource({"g/aa/gg, A:1-2", "g/aa/g/, A:1-2", "g/aa/g//g, A:1-2", "g/agAg/g, A:1-3", "g/aG/g, A:1-2"})
    void aClientThatHasALaterGtidIsServed(String letters, String has) throws IOException {
        mirror.follow(write(letters));

        assertThat(start(has)).startsWith("Rotate(" + log.active().name());
    }

    @ParameterizedTest
    @CsvSource({"aa/a/, ''", "aa/a/g, ''", "a/a/gag/g, A:1-2", "a/a/gga/g, A:1-2"})
    void whatWasLoggedBeforeGtidsWereFirstTurnedOnStopsNobody(String letters, String has) throws IOException {
        mirror.follow(write(letters));

        assertThat(start(has)).startsWith("Rotate(" + log.active().name());
    }

    @ParameterizedTest
    @CsvSource({"ag!g/, A:1", "g/aGag!gg/, A:1-3", "g/ag!ag/, A:1-2", "g/ag!AG/, A:1-2", "g/ag!gag/, A:1-2:4"})
    void inAFileWithBothKindsADumpSkipsOnlyThoseThatTheClientIsPast(String letters, String has) throws IOException {
        mirror.follow(write(letters));

        assertThat(start(has)).startsWith("Rotate(" + marked.file()).endsWith("then " + marked.offset());
    }

    @Test
    void retentionIsToldThatARefusedClientNeedsTheAnonymousTransactions() throws IOException {
        mirror.follow(write("g/!a/a/g"));

        start("A:1");

        assertThat(chosen.servedName()).isEqualTo(marked.file());
    }

    @Test
    void aTransactionThatTheNewSourceRepeatsDoesNotShowThatAClientIsPast() throws IOException {
        write("g/!a/");
        ModelLog successor = new ModelLog(2, random);
        successor.commit(log.files().get(0).transactions().get(0).transaction());
        successor.commitRows(100);
        mirror.follow(log).follow(successor);

        assertThat(start("A:1")).contains(namesMarked());
        assertThat(start("A:1,B:1")).startsWith("Rotate(zz-0002");
    }

    @Test
    void aFileThatCannotBeSearchedIsWaitedForUnlessItIsLost() throws IOException {
        storeWithout("g/a/g", "binlog.000002");

        assertThatThrownBy(() -> start("A:1")).isInstanceOf(BinlogFault.class);
        assertThat(start("A:1-2")).startsWith("Rotate(binlog.000003");

        mirror.store().repairs().giveUp(mirror.segment("binlog.000002"));
        assertThat(start("A:1")).startsWith("Rotate(binlog.000003");
    }

    @Test
    void aMissingFileWithAGtidOfTheClientsNeitherDelaysNorRefusesIt() throws IOException {
        storeWithout("g/a/g/", "binlog.000003");
        assertThat(start("A:1-2")).startsWith("Rotate(binlog.000004");

        mirror.store().repairs().giveUp(mirror.segment("binlog.000003"));
        assertThat(start("A:1-2")).startsWith("Rotate(binlog.000004");
    }

    private void storeWithout(String letters, String file) throws IOException {
        mirror.follow(write(letters)).close();
        for (String suffix : new String[] {"", ".idx"}) {
            disk.delete(ModelMirror.DIR.resolve("0001").resolve(file + suffix));
        }
        mirror = new ModelMirror(disk);
    }

    private ModelLog write(String letters) {
        for (int i = 0; i < letters.length(); i++) {
            char letter = letters.charAt(i);
            ModelFile file = log.active();
            int bytes = Character.isUpperCase(letter) ? 600_000 : 100;
            switch (Character.toLowerCase(letter)) {
                case '/' -> log.rotate();
                case 'g' -> log.commitRows(bytes);
                case 'a' -> log.commit(ModelTransaction.rows(null, random, bytes));
                default -> marked = new Position(file.name(), file.size());
            }
        }
        return log;
    }

    private String namesMarked() {
        return "at file ./%s, position %d.".formatted(marked.file(), marked.offset());
    }

    private String start(String has) throws IOException {
        return Starts.describe(
                new GtidStart(mirror.store().reader()).find(mirror.view(), Starts.gtids(has), file -> chosen = file));
    }
}
