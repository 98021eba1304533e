package io.binlogrelay.server.cli;

import static io.binlogrelay.server.search.RowDrafts.commit;
import static io.binlogrelay.server.search.RowDrafts.fill;
import static io.binlogrelay.server.search.RowDrafts.rows;
import static io.binlogrelay.server.search.RowDrafts.statement;
import static io.binlogrelay.server.search.RowDrafts.time;
import static io.binlogrelay.server.search.RowDrafts.transaction;
import static org.assertj.core.api.Assertions.assertThat;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import com.google.gson.JsonPrimitive;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.search.Coverage;
import io.binlogrelay.server.search.Wording;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Instant;
import java.util.List;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Assumptions;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SearchCommandsTest {
    private static final String HOSTILE = "a\u001b[2J\u009b\u202e\n<b>";

    @TempDir
    Path dataDir;

    private final ModelLog log = new ModelLog(1, new Random(1));
    private String out = "";

    @BeforeEach
    void write() throws IOException {
        fill(log, 2);
        commit(log, 60, transaction(rows("shop.orders", Operation.DELETE, 1200, 10)));
        commit(log, 70, transaction(rows("shop." + HOSTILE, Operation.INSERT, 1, 10)));
        commit(log, 80, statement("ALTER TABLE shop.orders\n  COMMENT '" + HOSTILE + "'"));
        commit(log, 90, transaction(statement("DELETE FROM t")));
        new ModelMirror(new LocalDisk(), dataDir).follow(log.rotate()).close();
    }

    @Test
    void findGivesEachTransactionAndSaysWhatItCannotSeeInto() {
        ModelFile.Placed delete = log.files().get(0).transactions().get(12);

        assertThat(run("find", "--table", "shop.orders", "--op", "delete,update", "--min-rows", "100"))
                .isZero();

        assertThat(out.lines())
                .containsExactly(
                        log.uuid() + ":13  2027-01-14 04:14:20.000000Z  binlog.000001:" + delete.start() + "  17.8 KiB",
                        "    delete   shop.orders  1,200 rows",
                        "Found 1 transaction.",
                        "Searched up to binlog.000002:" + log.active().size() + ", logged "
                                + Wording.time(Instant.ofEpochSecond(Draft.TIME)) + ".",
                        "The range has 1 transaction with " + Coverage.UNKNOWN_MEANS
                                + ". Any table may have changed there; 'find --op unknown' lists them.");
    }

    @Test
    void aRangeAfterTheStoresEndIsNoPlainNothing() {
        for (String command : List.of("find", "top")) {
            JsonObject result = json(command, "--since", time(91).toString());
            assertThat(result.getAsJsonObject("searched_to").get("file").getAsString())
                    .isEqualTo("binlog.000002");
            assertThat(result.get("notes").toString()).contains("begins after the last stored commit");
        }
    }

    @Test
    void aCutListSaysSoInTextAndInJson() {
        run("find", "--limit", "2");
        assertThat(out).contains("These are only the first 2 transactions; more match.");

        assertThat(json("find", "--limit", "2").get("more").getAsBoolean()).isTrue();
        assertThat(json("find", "--limit", "16").get("more").getAsBoolean()).isFalse();
        assertThat(json("find", "--table", "no.such").getAsJsonArray("transactions"))
                .isEmpty();
    }

    @Test
    void topDrawsABarForEachTableAndAdmitsToThoseThatItLeavesOut() {
        assertThat(run("top", "--limit", "2", "--largest", "1", "--until", time(90).toString()))
                .isZero();

        assertThat(out)
                .containsPattern("shop.filler +1.1 MiB +98.5% +#{20} +12 +0 +0 +12\n")
                .containsPattern("shop.orders +18.0 KiB +1.5% +# +0 +0 +1,200 +2\n")
                .contains("1,213 rows in 3 tables, of which --limit shows 2.", log.uuid() + ":1 ");
    }

    @Test
    void namesAndStatementsStayText() {
        for (String command : List.of("find", "top")) {
            run(command, "--since", time(1).toString());
            assertThat(out).contains("a\\u001B[2J\\u009B\\u202E\\u000A<b>").matches("[ -~\n]*");

            String parsed = json(command, "--table", "shop.a*").toString();
            assertThat(parsed).contains(new JsonPrimitive(HOSTILE).toString());
            assertThat(out).matches("[ -~\n]*");
        }
    }

    @ParameterizedTest
    @CsvSource({
        "find, --since, 2026-03-01 14:30, for UTC",
        "top, --table, orders, database.table",
        "find, --op, drop, must be insert",
        "find, --limit, 0, at least 1",
        "top, --largest, 1001, at most 1000"
    })
    void aMistakeIsExplained(String command, String option, String value, String advice) {
        assertThat(run(command, option, value)).isEqualTo(Exit.BAD_USAGE);
        assertThat(out).contains(option, advice);
    }

    @Test
    void aDamagedFileIsAFault() throws IOException {
        Files.delete(dataDir.resolve("0001/binlog.000001.idx"));
        try (FileChannel file = FileChannel.open(dataDir.resolve("0001/binlog.000001"), StandardOpenOption.WRITE)) {
            file.truncate(500_000);
        }
        assertThat(run("find", "--table", "shop.orders")).isEqualTo(Exit.FAULT);
        assertThat(out).contains("the rest of it was not searched");
    }

    @Test
    void rootLeavesASummaryThatBelongsToTheRelaysUser() throws IOException {
        Assumptions.assumeTrue(Files.getAttribute(dataDir, "unix:uid").equals(0));
        Files.setAttribute(dataDir.resolve("0001"), "unix:uid", 4242);

        run("top");

        assertThat(Files.getAttribute(dataDir.resolve("0001/binlog.000001.tables.idx"), "unix:uid"))
                .isEqualTo(4242);
    }

    @Test
    void aLinkInTheSummarysPlaceIsNotWrittenThrough() throws IOException {
        Path other = Files.writeString(dataDir.resolve("other"), "precious");
        Files.createSymbolicLink(dataDir.resolve("0001/binlog.000001.tables.idx"), other);

        assertThat(run("top")).isZero();

        assertThat(other).hasContent("precious");
        assertThat(out).contains("cannot be saved");
    }

    private JsonObject json(String command, String... options) {
        run(command, Stream.concat(Stream.of(options), Stream.of("--json")).toArray(String[]::new));
        return JsonParser.parseString(out).getAsJsonObject();
    }

    private int run(String command, String... options) {
        StringWriter text = new StringWriter();
        PrintWriter both = new PrintWriter(text);
        int exitCode = Main.run(
                both,
                both,
                Stream.concat(Stream.of(command, dataDir.toString()), Stream.of(options))
                        .toArray(String[]::new));
        out = text.toString();
        return exitCode;
    }
}
