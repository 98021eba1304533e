package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What {@code undo} refuses, on stores that mirror model servers. Real servers apply its files in UndoIT. */
class UndoCommandTest {
    private static final Draft BEGIN = Draft.query("BEGIN");

    /** Of d.t, which has one INT. */
    private static final Draft MAP =
            new Draft(EventType.TABLE_MAP, 0, "\1\0\0\0\0\0\0\0\1d\0\1t\0\1\3\0\0".getBytes(UTF_8));

    @TempDir
    Path folder;

    private final ModelLog a = new ModelLog(1, new Random(1));
    private final ModelLog b = new ModelLog(2, new Random(2));
    private final StringWriter printed = new StringWriter();
    private ModelMirror mirror;

    @BeforeEach
    void openStore() {
        mirror = new ModelMirror(new LocalDisk(), folder.resolve("data"));
    }

    @AfterEach
    void closeStore() throws IOException {
        mirror.close();
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            CREATE TABLE copy LIKE t                           | 0 | 0
            CREATE VIEW v AS SELECT * FROM t                   | 0 | 0
            ALTER ALGORITHM=UNDEFINED VIEW v AS SELECT * FROM t | 0 | 0
            ANALYZE TABLE t                                    | 0 | 0
            ALTER DATABASE d CHARACTER SET latin1              | 0 | 0
            DROP TABLE other                                   | 0 | 0
            ALTER TABLE c ADD FOREIGN KEY (n) REFERENCES t (n) | 1 | 0
            ALTER TABLE p EXCHANGE PARTITION p0 WITH TABLE t   | 1 | 0
            ALTER TABLE t ADD more INT                         | 1 | 1
            CREATE UNIQUE INDEX i ON t (n)                     | 1 | 1
            RENAME TABLE other TO kept, t TO old               | 1 | 1
            TRUNCATE t                                         | 1 | 1
            DROP DATABASE d                                    | 1 | 1
            """)
    void laterDdlCountsOnlyIfItMayHaveChangedTheTable(String ddl, int exit, int exitWithForce) throws IOException {
        Gtid bad = delete(a, 1);
        Gtid later = commit(a, Draft.query(ddl));
        mirror.follow(a);

        assertThat(undo(bad)).as(printed.toString()).isEqualTo(exit);
        assertThat(printed.toString().contains(later + " at ")).isEqualTo(exit != 0);
        assertThat(undo(bad, "--force")).isEqualTo(exitWithForce);
    }

    @ParameterizedTest
    @CsvSource({
        "ROLLBACK, rolled back",
        "ROLLBACK TO `s`, rolled back",
        "TRUNCATE t, is DDL",
        "DELETE FROM t, statement format"
    })
    void refusesATransactionWhoseRowsDoNotSayAll(String statement, String reason) throws IOException {
        Gtid bad = statement.equals("ROLLBACK")
                ? commit(a, BEGIN, MAP, deleted(1), Draft.query(statement))
                : commit(a, BEGIN, MAP, deleted(1), Draft.query(statement), Draft.xid());
        mirror.follow(a);

        assertRefused(undo(bad, "--force"), reason);
    }

    @Test
    void anXaTransactionMustHaveBeenCommitted() throws IOException {
        Gtid prepared = prepare("X'61',X'',1");
        Gtid rolledBack = prepare("X'62',X'',1");
        Gtid outcome = commit(a, Draft.query("XA ROLLBACK X'62',X'',1"));
        mirror.follow(a);

        assertRefused(undo(prepared, "--force"), "no XA COMMIT X'61'");
        assertRefused(undo(rolledBack, "--force"), outcome + " at ");
        assertRefused(undo(outcome, "--force"), "only ends the XA transaction");
    }

    @ParameterizedTest
    @ValueSource(strings = {"incident", "cannot be read", "none of its stored files holds"})
    void whatCannotBeSeenOfTheLaterHistoryNeedsForce(String reason) throws IOException {
        Gtid bad = delete(a, 1);
        b.commit(a.active().transactions().get(0).transaction());
        a.rotate();
        delete(a, 2);
        b.commit(a.active().transactions().get(0).transaction());
        if (reason.equals("incident")) {
            a.active().add(Draft.of(EventType.INCIDENT, 3));
        }
        mirror.follow(a.rotate());
        if (reason.equals("cannot be read")) {
            Path second = mirror.store().pathOf(mirror.segment("binlog.000002"));
            byte[] bytes = Files.readAllBytes(second);
            bytes[bytes.length - 90]++;
            Files.write(second, bytes);
        } else if (!reason.equals("incident")) {
            mirror.follow(b.claim(GtidSet.parse(new ModelLog(3, new Random(3)).uuid() + ":1-5")));
        }

        assertRefused(undo(bad), reason);
        assertThat(undo(bad, "--force")).as(printed.toString()).isZero();
    }

    @Test
    void aRepeatAfterAFailoverIsNoLaterChange() throws IOException {
        Gtid bad = delete(a, 1);
        b.commit(a.active().transactions().get(0).transaction());
        delete(b, 2);
        mirror.follow(a).follow(b);
        assertThat(undo(bad)).as(printed.toString()).isZero();

        Gtid later = delete(b, 1);
        mirror.follow(b);

        assertRefused(undo(bad), later + " at ");
    }

    @Test
    void refusesATableOrKeyThatTheTransactionLacksAndAnExistingFile() throws IOException {
        Gtid bad = delete(a, 1);
        mirror.follow(a);

        assertRefused(undo(bad, "--table", "d.t", "--table", "d.tt"), "No rows of d.tt");
        assertRefused(undo(bad, "--key", "d.t=2"), "it has 1");
        assertThat(undo(bad, "--key", "d.t=id")).isEqualTo(Exit.BAD_USAGE);
        Path kept = Files.writeString(folder.resolve("kept"), "mine");
        assertThat(run("undo", folder.resolve("data").toString(), bad.toString(), "-o", kept.toString()))
                .isEqualTo(Exit.BAD_USAGE);
        assertThat(printed.toString()).contains("exists", "also overrides");
        assertThat(kept).hasContent("mine");
    }

    private static Draft deleted(int value) {
        ByteBuffer body = ByteBuffer.allocate(17).order(ByteOrder.LITTLE_ENDIAN);
        body.put(new byte[] {1, 0, 0, 0, 0, 0, 1, 0, 2, 0, 1, 1, 0}).putInt(value);
        return new Draft(EventType.DELETE_ROWS, 0, body.array());
    }

    private static Gtid delete(ModelLog server, int value) {
        return commit(server, BEGIN, MAP, deleted(value), Draft.xid());
    }

    private Gtid prepare(String xid) {
        return commit(
                a,
                Draft.query("XA START " + xid),
                MAP,
                deleted(xid.hashCode()),
                Draft.query("XA END " + xid),
                Draft.of(EventType.XA_PREPARE, 14));
    }

    private static Gtid commit(ModelLog server, Draft... body) {
        Gtid gtid = server.nextGtid("");
        server.commit(new ModelTransaction(
                gtid,
                Stream.concat(Stream.of(Draft.gtid(gtid, 1)), Stream.of(body)).toList()));
        return gtid;
    }

    private int undo(Gtid gtid, String... options) throws IOException {
        Path out = folder.resolve("out");
        Files.deleteIfExists(out);
        return run(Stream.concat(
                        Stream.of("undo", folder.resolve("data").toString(), gtid.toString(), "-o", out.toString()),
                        Stream.of(options))
                .toArray(String[]::new));
    }

    private int run(String... words) {
        printed.getBuffer().setLength(0);
        PrintWriter both = new PrintWriter(printed);
        return Main.run(both, both, words);
    }

    private void assertRefused(int exit, String words) {
        assertThat(printed.toString()).contains(words);
        assertThat(exit).isEqualTo(Exit.FAULT);
        assertThat(folder.toFile().list()).containsExactly("data");
    }
}
