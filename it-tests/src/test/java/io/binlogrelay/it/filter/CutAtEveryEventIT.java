package io.binlogrelay.it.filter;

import static io.binlogrelay.it.filter.Streams.TEAM;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.fixture.Replica;
import io.binlogrelay.it.proxy.CutAtEveryEvent;
import io.binlogrelay.it.proxy.FaultProxy;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.TwoTeams;
import io.binlogrelay.it.workload.TwoTeams.Kind;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.MatchResult;
import java.util.regex.Pattern;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** MySQL's own programs lose their link after every event of a filtered stream, and end exact for their tables. */
class CutAtEveryEventIT {
    private static final Pattern TRANSACTION_START = Pattern.compile("(?m)^# at \\d+\n#\\d{6} .*\tGTID\t");
    /** Its "# at" lines count the bytes that it has received, so only these give positions. */
    private static final Pattern END = Pattern.compile("end_log_pos (\\d+)");

    private static final Pattern GTID = Pattern.compile("GTID_NEXT= '([^']+:\\d+)'");

    @AutoClose
    static final Lab LAB = new Lab();

    private static Mysql source;
    private static Replica copy;
    private static Relay relay;

    private FaultProxy link;

    @BeforeAll
    static void start() {
        source = LAB.source();
        copy = LAB.replica();
        relay = LAB.relay(source).account(TEAM, TwoTeams.FILTER).launch();
        try (TwoTeams teams = new TwoTeams(source, 1, 0)) {
            teams.createTables().logText(true).write(Kind.values());
            teams.use(true).compress(true).tagGtids(true);
            teams.write(
                    Kind.SHOWN_ROWS,
                    Kind.HIDDEN_ROWS,
                    Kind.MULTI_TABLE,
                    Kind.XA_SHOWN,
                    Kind.XA_HIDDEN,
                    Kind.CREATE_SELECT);
        }
        relay.awaitReady().awaitCaughtUp(source);
    }

    @BeforeEach
    void startAfresh() {
        copy.reset();
        link = LAB.proxy(relay);
    }

    /** A replica that is cut inside an XA transaction stops, also one that follows MySQL itself. Those cuts are left out. */
    @Test
    void aReplicaByGtid() {
        List<Transaction> transactions = stream(DumpClient.AS_MYSQLD);
        List<Position> places = transactions.stream()
                .flatMap(each ->
                        each.events().get(1).sql().startsWith("XA START") ? Stream.of(each.end()) : eventEnds(each))
                .toList();
        CutAtEveryEvent cutter = new CutAtEveryEvent(link, event -> places.contains(event.end()));

        copy.followByGtid(link.port(), FilteredReplica.login());

        FilteredReplica.awaitExact(copy, source);
        // Once it has applied the rows of a MyISAM table it counts their GTID as executed, and may not ask for the
        // COMMIT.
        assertThat(transactions.stream().flatMap(each -> each.events().stream()))
                .filteredOn(
                        event -> places.contains(event.end()) && !cutter.cuts().contains(event.end()))
                .extracting(Event::sql)
                .isSubsetOf("COMMIT")
                .hasSizeLessThan(2);
        LAB.await("the source's position", () -> copy.status().applied().equals(source.position()));
    }

    /** It does not reconnect. As a script around it would, this keeps the whole transactions of each run and goes on. */
    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void mysqlbinlog(boolean byGtid) throws IOException {
        CutAtEveryEvent cutter = new CutAtEveryEvent(link, event -> true);
        StringBuilder script = new StringBuilder();
        List<String> gtids = new ArrayList<>();
        List<String> ends = new ArrayList<>(List.of("4"));
        for (boolean done = false; !done; ) {
            Program.Result run = source.version()
                    .client(
                            "mysqlbinlog",
                            link.port(),
                            TEAM,
                            "--get-server-public-key",
                            "--read-from-remote-source=" + (byGtid ? "BINLOG-DUMP-GTIDS" : "BINLOG-DUMP-NON-GTIDS"),
                            byGtid
                                    ? "--exclude-gtids=" + String.join(",", gtids)
                                    : "--start-position=" + ends.get(ends.size() - 1),
                            Position.FIRST.file());
            done = run.exitCode() == 0;
            List<MatchResult> starts =
                    TRANSACTION_START.matcher(run.out()).results().toList();
            assertThat(run.out()).doesNotContain(TwoTeams.MARKER);
            assertThat(starts).as(run.err()).isNotEmpty();
            MatchResult last = starts.get(starts.size() - 1);
            String whole = done
                    ? run.out()
                    : run.out().substring(0, last.start()) + "DELIMITER ;\nSET gtid_next = 'AUTOMATIC';\n";
            if (done || starts.size() > 1) {
                script.append(whole);
                GTID.matcher(whole).results().forEach(found -> gtids.add(found.group(1)));
                END.matcher(whole).results().forEach(found -> ends.add(found.group(1)));
            }
        }
        Path file = Files.writeString(LAB.folder("scripts").resolve(byGtid + ".sql"), script);
        // Sent to the server, its comments would count as statements inside a CREATE TABLE ... START TRANSACTION.
        Program.run(new ProcessBuilder(copy.version()
                                .command(
                                        "mysql",
                                        "--host=127.0.0.1",
                                        "--port=" + copy.port(),
                                        "--user=root",
                                        "--skip-comments"))
                        .redirectInput(file.toFile()))
                .orFail();

        FilteredReplica.assertExact(copy, source);
        assertThat(copy.gtidExecuted()).isEqualTo(source.gtidExecuted());
        assertThat(gtids).doesNotHaveDuplicates();
        assertThat(cutter.cuts())
                .containsExactlyInAnyOrderElementsOf(stream(Map.of()).stream()
                        .flatMap(CutAtEveryEventIT::eventEnds)
                        .toList());
    }

    private static List<Transaction> stream(Map<String, String> attributes) {
        try (DumpClient client = DumpClient.connect(relay.port(), TEAM, attributes)) {
            return client.dump(Dump.excluding("")).drain().transactions();
        }
    }

    private static Stream<Position> eventEnds(Transaction transaction) {
        return transaction.events().stream().map(Event::end);
    }
}
