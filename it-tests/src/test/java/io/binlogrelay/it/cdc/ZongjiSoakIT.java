package io.binlogrelay.it.cdc;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.wire.Position;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Test;

/** Node's zongji on the source and on the relay. It looks column names up with a prepared statement. */
@Tag("soak")
class ZongjiSoakIT extends CdcSetup {
    private static final String RELEASE = "0.9.0";

    @Test
    void itsRowsAndPositionsEqualTheSources() throws IOException {
        List<String> reader = reader();
        useSource(lab.source(), Accounts.READER_GRANTS);
        relay = Accounts.withPassThrough(lab.relay(source)).start();
        Position start = source.position();
        Shop.createItems(source, 10);
        String offset = String.valueOf(start.offset());
        RecordPrinter direct = new RecordPrinter(reader, source, "5401", start.file(), offset);
        RecordPrinter relayed = new RecordPrinter(reader, relay, "5402", start.file(), offset);
        relayed.await(1);

        int all = 1 + Shop.changeItems(source);

        assertThat(relayed.await(all)).hasSize(all).isEqualTo(direct.await(all));
        assertThat(relayed.await(all).get(1).toString()).contains("\"name\":\"🧀\"");
    }

    private List<String> reader() throws IOException {
        Path installed = Folders.cached(
                "zongji-" + RELEASE,
                folder -> Program.run(
                                "npm",
                                "install",
                                "--prefix",
                                folder.toString(),
                                "--ignore-scripts",
                                "--no-audit",
                                "--no-fund",
                                "@vlasky/zongji@" + RELEASE)
                        .orFail());
        // Node looks for a script's imports beside the script.
        Path folder = lab.folder("zongji");
        Files.createSymbolicLink(folder.resolve("node_modules"), installed.resolve("node_modules"));
        return List.of(
                "node",
                Files.copy(RecordPrinter.PROGRAMS.resolve("zongji/reader.mjs"), folder.resolve("reader.mjs"))
                        .toString());
    }
}
