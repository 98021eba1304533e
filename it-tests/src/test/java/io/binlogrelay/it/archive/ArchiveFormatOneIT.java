package io.binlogrelay.it.archive;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.zip.CRC32C;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * An archive as the first release with one wrote it, from two MySQL 8.4 servers with a failover between them. It has compressed and
 * plain files, with and without encryption, parts, a page, and a floor above its first file. Every release must read it, so it is
 * never made again; a new format gets a folder of its own. The floor, and the paths among the history's variables, were put
 * in afterwards. The list of transactions was made from the servers' own files.
 */
class ArchiveFormatOneIT {
    private static final Path FOLDER = Folders.project().resolve("it-tests/src/test/resources/archive-format-1");

    @AutoClose
    final Lab lab = new Lab();

    @Test
    void anEmptyRelayServesAllOfIt() throws IOException {
        ObjectStore bucket = lab.bucket();
        Path objects = FOLDER.resolve("objects");
        for (Path object : Folders.walk(objects)) {
            if (Files.isRegularFile(object)) {
                bucket.put(objects.relativize(object).toString(), Files.readAllBytes(object));
            }
        }
        Relay relay = lab.relay()
                .archive(bucket)
                .archiveKey(ObjectStore.READER)
                .set("archive.key_file", FOLDER.resolve("test-only.key"))
                .start();

        assertThat(relay.sql().rows("SHOW BINARY LOGS"))
                .map(row -> row.get("Log_name") + " " + row.get("File_size"))
                .isEqualTo(Files.readAllLines(FOLDER.resolve("files.txt")));
        List<String> expected = Files.readAllLines(FOLDER.resolve("transactions.txt"));
        assertThat(served(relay, Dump.from(Position.startOf("binlog.000002")))).isEqualTo(expected);
        assertThat(served(relay, Dump.excluding(relay.sql().value("SELECT @@global.gtid_purged"))))
                .isEqualTo(expected);
        assertThat(relay.log()).doesNotContain("is passed over");
    }

    private static List<String> served(Relay relay, Dump request) {
        return DumpClient.fetch(relay.port(), request).transactions().stream()
                .map(ArchiveFormatOneIT::describe)
                .toList();
    }

    /** Its GTID, and a CRC-32C of its bytes. */
    private static String describe(Transaction transaction) {
        CRC32C crc = new CRC32C();
        transaction.events().forEach(event -> crc.update(event.bytes()));
        return transaction.gtid() + " " + Long.toHexString(crc.getValue());
    }
}
