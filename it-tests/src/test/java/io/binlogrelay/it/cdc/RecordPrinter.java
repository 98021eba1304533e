package io.binlogrelay.it.cdc;

import com.google.gson.JsonObject;
import com.google.gson.JsonParser;
import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Server;
import java.nio.file.Path;
import java.util.List;
import java.util.stream.Stream;

/** A CDC tool in a process of its own, which prints each record as a line of JSON after the word RECORD. */
final class RecordPrinter {
    static final Path PROGRAMS = Folders.project().resolve("it-tests/src/test/clients");

    private static final String MARK = "RECORD ";

    private final Lab lab;
    private final Path log;
    private final Process process;

    /** The program gets the server's port, the CDC account's user and password, and then {@code more}. */
    RecordPrinter(List<String> program, Server server, String... more) {
        String name = "client-of-" + server.name();
        List<String> login = List.of(String.valueOf(server.port()), Accounts.CDC.user(), Accounts.CDC.password());
        lab = server.lab();
        log = lab.logFile(name);
        process = lab.spawn(
                name,
                Stream.of(program, login, List.of(more)).flatMap(List::stream).toList());
    }

    /** All records so far, once there are at least this many. */
    List<JsonObject> await(int count) {
        lab.await(count + " records in " + log, () -> {
            if (!process.isAlive()) {
                throw lab.failure("the client has ended; see " + log);
            }
            return records().size() >= count;
        });
        return records();
    }

    private List<JsonObject> records() {
        String text = Program.text(log);
        return text.substring(0, text.lastIndexOf('\n') + 1)
                .lines()
                .filter(line -> line.startsWith(MARK))
                .map(line ->
                        JsonParser.parseString(line.substring(MARK.length())).getAsJsonObject())
                .toList();
    }
}
