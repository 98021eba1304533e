package io.binlogrelay.it.archive;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.ObjectStore;
import io.binlogrelay.it.fixture.Program;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Gets binlogs out of the bucket as a DBA would, with age, zstd and dd and no code of the relay's. */
record StockRecovery(Lab lab, ObjectStore bucket) {
    private static final Pattern PART_START = Pattern.compile("/(\\d+)-\\d+\\.[^/]+$");

    /** Makes a file with one new age identity. */
    static Path newKey(Lab lab, String name) {
        Path file = lab.folder("keys").resolve(name);
        Program.run("age-keygen", "-o", file.toString()).orFail();
        return file;
    }

    byte[] closedFile(String key, Path identity) throws IOException {
        return run("age -d -i \"$1\" | zstd -d > binlog", key, identity.toString());
    }

    byte[] openFile(String name, Path identity) throws IOException {
        Files.deleteIfExists(lab.folder("recovery").resolve("binlog"));
        byte[] sofar = {};
        for (String key : Shipments.keys(bucket, "parts/", name)) {
            Matcher start = PART_START.matcher(key);
            assertThat(start.find()).as(key).isTrue();
            sofar = run(
                    "age -d -i \"$1\" | zstd -d | dd of=binlog seek=$2 oflag=seek_bytes conv=notrunc",
                    key,
                    identity.toString(),
                    start.group(1));
        }
        return sofar;
    }

    private byte[] run(String pipeline, String key, String... arguments) throws IOException {
        Path folder = lab.folder("recovery");
        List<String> command = new ArrayList<>(List.of("bash", "-o", "pipefail", "-c", pipeline, "bash"));
        command.addAll(List.of(arguments));
        Program.run(new ProcessBuilder(command)
                        .directory(folder.toFile())
                        .redirectInput(Files.write(folder.resolve("download"), bucket.get(key))
                                .toFile()))
                .orFail();
        return Files.readAllBytes(folder.resolve("binlog"));
    }
}
