package io.binlogrelay.server.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.archive.offline.OfflineStore;
import io.binlogrelay.server.export.ExportRange;
import io.binlogrelay.server.export.ExportRequest;
import io.binlogrelay.server.export.Exporter;
import io.binlogrelay.server.history.History;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.testing.ModelMirror;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.io.OutputStream;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** On stores that mirror model servers. Real servers apply the files in ExportIT. */
class ExportCommandTest {
    @TempDir
    Path folder;

    private final Random random = new Random(1);
    private final ModelLog a = new ModelLog(1, random);
    private final ModelLog b = new ModelLog(2, random);
    private final StringWriter printed = new StringWriter();
    private final List<ModelTransaction> committed = new ArrayList<>();
    private ModelMirror mirror;

    @BeforeEach
    void openStore() {
        mirror = new ModelMirror(new LocalDisk(), folder.resolve("data"));
    }

    @AfterEach
    void closeStore() throws IOException {
        mirror.close();
    }

    /** Standbys rotate where they like, so their first files repeat transactions, and may outlast the first copies. */
    @ParameterizedTest
    @ValueSource(ints = {1, 2, 3, 4, 5, 6})
    void anyRangeComesOnceAndInOrderAcrossTwoFailoversAndAnyPurge(int seed) throws IOException {
        Random dice = new Random(seed);
        List<ModelLog> servers = List.of(a, b, new ModelLog(3, random));
        for (int primary = 0; primary < servers.size(); primary++) {
            for (int i = 0; i < 8; i++) {
                int bytes = dice.nextInt(6) == 0 ? 400_000 : 50;
                ModelTransaction next =
                        ModelTransaction.rows(servers.get(primary).nextGtid(i == 3 ? "tag" : ""), random, bytes);
                committed.add(next);
                for (int s = primary; s < servers.size(); s++) {
                    servers.get(s).commit(next);
                    if (dice.nextInt(s == primary ? 3 : 9) == 0) {
                        servers.get(s).rotate(Checksum.values()[dice.nextInt(2)]);
                    }
                }
            }
            mirror.follow(servers.get(primary));
        }
        List<String> all = committed.stream().map(String::valueOf).toList();
        while (true) {
            List<String> stored = gtidsIn(mirror.view().segments().stream()
                    .map(mirror.store()::pathOf)
                    .toList());
            History history = History.of(mirror.store());
            assertThat(history.gaps(history.stretches())).isEmpty();
            for (int round = 0; round < 4; round++) {
                int to = dice.nextInt(all.size());
                int from = dice.nextInt(to + 1);
                int exit =
                        export("--after", "'" + String.join(",", all.subList(0, from)) + "'", "--before", all.get(to));
                if (stored.containsAll(all.subList(from, to + 1))) {
                    assertExported(exit, all.subList(from, to));
                } else {
                    assertRefused(exit, "purged");
                }
            }
            assertExported(
                    export("--before", "end"),
                    all.stream().filter(stored::contains).toList());
            if (mirror.view().segments().size() == 1) {
                return;
            }
            mirror.store().purgeBefore(mirror.view().segments().get(1));
        }
    }

    @Test
    void fillsTheHolesOfASetAndEmptiesWhatIsSkipped() throws IOException {
        commit(7, a);
        mirror.follow(a);

        assertExported(
                export("--after", of(a, "1:3"), "--before", of(a, "7"), "--skip", of(a, "2"), "--skip", of(a, "5-6")),
                List.of(of(a, "2 empty"), of(a, "4"), of(a, "5 empty"), of(a, "6 empty")));
        assertRefused(export("--before", of(a, "3"), "--skip", of(a, "4")), of(a, "4") + ", which is not in the range");
        assertRefused(export("--after", of(a, "1"), "--before", "end", "--skip", of(a, "1")), "the backup has already");
    }

    @Test
    void refusesARangeBeyondTheStoreOrABackupThatIsTooNew() throws IOException {
        commit(3, a);
        mirror.follow(a);

        assertRefused(export("--before", of(a, "9")), of(a, "9") + " is beyond the store");
        assertRefused(export("--before", "2999-01-01 00:00Z"), "is beyond the store");
        assertRefused(export("--after", "binlog.000002:4", "--before", "end"), "is not in the store");
        assertRefused(export("--after", "binlog.000001:5", "--before", "end"), "not between two transactions");
        assertRefused(export("--after", of(a, "1-2"), "--before", of(a, "2")), "too new: it has " + of(a, "2"));
        assertExported(export("--after", of(a, "1-2"), "--before", of(a, "3")), List.of());
        assertThat(printed.toString()).contains("The range is empty");
    }

    @Test
    void aTimeEndsTheRangeAtTheFirstCommitSince() throws IOException {
        commit(3, a);
        mirror.follow(a);

        assertExported(
                export("--before", Instant.ofEpochSecond(Draft.TIME, 3000).toString()),
                List.of(of(a, "1"), of(a, "2")));
    }

    @Test
    void namesGtidsThatNoFileHoldsUnlessTheBackupHasThemOrTheyAreSkipped() throws IOException {
        commit(1, a);
        a.claim(GtidSet.parse(of(b, "1-9")));
        commit(1, a);
        mirror.follow(a);

        assertRefused(export("--before", "end"), "No stored file holds " + of(b, "1-9"));
        assertRefused(export("--after", of(a, "1"), "--before", "end"), of(b, "1-9"));
        assertExported(export("--after", of(b, "1-9"), "--before", of(a, "1")), List.of());
        assertExported(export("--after", of(a, "1") + "," + of(b, "1-9"), "--before", "end"), List.of(of(a, "2")));
        assertExported(export("--after", of(a, "1"), "--before", "end", "--skip", of(b, "1-9")), List.of(of(a, "2")));
        assertThat(printed.toString()).contains("Add them to gtid_purged");
    }

    @Test
    void crossesNoBreak() throws IOException {
        commit(2, a);
        commit(2, b);
        mirror.follow(a);
        StoreWriter writer = mirror.store().writer();
        writer.settle();
        Manifest forced =
                new Manifest(b.uuid(), 2, "8.4.2", GtidSet.EMPTY, mirror.view().handoverTo(2, false));
        writer.beginGeneration(2, forced, Map.of(), "binlog.000001");
        writer.append(ByteBuffer.wrap(b.active().bytes()).position(4));
        writer.publish();
        writer.sync();

        assertRefused(export("--before", "end"), "breaks after binlog.000001");
        assertRefused(export("--after", of(a, "1"), "--before", "end"), "breaks after binlog.000001");
        assertExported(export("--after", of(a, "1"), "--before", of(a, "2")), List.of());
        assertExported(export("--after", of(b, "1"), "--before", "end"), List.of(of(b, "2")));
    }

    @Test
    void damageStopsOnlyARangeThatHoldsIt() throws IOException {
        for (int i = 0; i < 4; i++) {
            commit(2, a);
            a.rotate();
        }
        mirror.follow(a);
        Path second = mirror.store().pathOf(mirror.segment("binlog.000002"));
        byte[] bytes = Files.readAllBytes(second);
        bytes[bytes.length - 60]++;
        Files.write(second, bytes);

        assertRefused(export("--before", "end"), "binlog.000002 at offset");
        assertExported(export("--before", of(a, "2")), List.of(of(a, "1")));
        assertExported(export("--after", of(a, "1-4"), "--before", of(a, "6")), List.of(of(a, "5")));
        Files.delete(second);
        assertRefused(export("--before", "end"), "binlog.000002");
        assertExported(export("--after", of(a, "1-4"), "--before", of(a, "6")), List.of(of(a, "5")));
    }

    @Test
    void aPurgeMeanwhileIsNamedAsOne() throws IOException {
        commit(2, a);
        a.rotate();
        mirror.follow(a);
        try (OpenStore opened = new OpenStore(OfflineStore.onDisk(new LocalDisk(), folder.resolve("data")))) {
            BinlogStore store = opened.store();
            ExportRange range = ExportRange.of(
                    History.of(store),
                    new ExportRequest(null, new ExportRequest.Before.StoreEnd(), GtidSet.EMPTY, List.of()));
            mirror.store().purgeBefore(mirror.view().active());

            assertThatThrownBy(() -> Exporter.write(
                            store, range, name -> OutputStream.nullOutputStream(), (file, done, total) -> {}))
                    .isInstanceOfSatisfying(
                            IOException.class,
                            e -> assertThat(opened.explained(e))
                                    .hasMessageContaining("has purged binlog.000001 meanwhile"));
        }
    }

    @Test
    void aStandbysPositionNeedsItsQualifiedNameAndMayLieAmongTheRepeats() throws IOException {
        commit(3, a, b);
        commit(1, b);
        mirror.follow(a).follow(b);
        String plain = "binlog.000001:" + b.active().transactions().get(1).start();
        String qualified = "zz-0002-22222222-" + plain;

        assertRefused(export("--after", plain, "--before", "end"), "zz-0001-11111111-" + plain + " or " + qualified);
        assertExported(export("--after", qualified, "--before", "end"), List.of(of(a, "2"), of(a, "3"), of(b, "1")));
        assertExported(export("--after", qualified, "--before", of(a, "3")), List.of(of(a, "2")));
        assertRefused(export("--before", qualified), "an earlier source logged too");
    }

    @Test
    void withoutGtidsItTakesPositions() throws IOException {
        List<String> starts = new ArrayList<>();
        for (int i = 0; i < 4; i++) {
            starts.add("binlog.000001:"
                    + a.commit(ModelTransaction.rows(null, random, 20)).start());
        }
        mirror.follow(a);

        assertExported(
                export("--after", starts.get(1), "--before", starts.get(3), "--skip", starts.get(2)),
                List.of("null", "null empty"));
        assertRefused(
                export("--after", starts.get(1), "--before", "end", "--skip", starts.get(0)),
                "no transaction of the range");
        assertRefused(export("--after", starts.get(2), "--before", starts.get(1)), "too new");
        assertRefused(export("--after", "''", "--before", "end"), "has no GTID");
    }

    @Test
    void aSetCoversTheAnonymousTransactionsBeforeItsOwn() throws IOException {
        a.commit(ModelTransaction.rows(null, random, 20));
        commit(2, a);
        mirror.follow(a);

        assertExported(export("--after", of(a, "1"), "--before", "end"), List.of(of(a, "2")));
    }

    @Test
    void bothHalvesOfAnXaTransactionAreSkippedTogetherAndAPartedOneIsNamed() throws IOException {
        commitEvents(
                Draft.query("XA START X'01',X'',1"),
                Draft.tableMap(1),
                Draft.rows(9, true, random),
                Draft.of(EventType.XA_PREPARE, 14));
        commit(1, a);
        commitEvents(Draft.query("XA COMMIT X'01',X'',1"));
        mirror.follow(a);

        assertExported(
                export("--before", "end", "--skip", of(a, "1")),
                List.of(of(a, "1 empty"), of(a, "2"), of(a, "3 empty")));
        assertRefused(export("--before", "end", "--skip", of(a, "3")), "whose changes are in " + of(a, "1"));
        assertExported(export("--before", of(a, "3")), List.of(of(a, "1"), of(a, "2")));
        assertThat(printed.toString()).contains("X'01',X'',1, whose outcome comes after the range");
        assertExported(export("--after", of(a, "1-2"), "--before", "end"), List.of(of(a, "3")));
        assertThat(printed.toString()).contains("prepared before the range by " + of(a, "1"));
    }

    @Test
    void anIncidentIsAGap() throws IOException {
        commit(1, a);
        a.active().add(Draft.of(EventType.INCIDENT, 3));
        commit(2, a);
        commitEvents(Draft.of(EventType.INCIDENT, 3));
        mirror.follow(a);

        assertRefused(export("--after", of(a, "1"), "--before", of(a, "3")), "incident at binlog.000001:");
        assertRefused(export("--after", of(a, "1-2"), "--before", "end"), "incident at binlog.000001:");
        assertExported(
                export("--after", of(a, "1-2"), "--before", "end", "--skip", of(a, "4")),
                List.of(of(a, "3"), of(a, "4 empty")));
    }

    @Test
    void everyCommandTakesAConfigWhoseSecretsItCannotRead() throws IOException {
        commit(1, a);
        mirror.follow(a);
        String config = Files.writeString(
                        folder.resolve("relay.toml"), "data_dir = \"data\"\n[source]\npassword_file = \"absent\"\n")
                .toString();
        String out = folder.resolve("out").toString();

        assertThat(run("verify", "--config", config)).isZero();
        assertThat(run("locate", "--config", config, of(a, "1"))).isZero();
        assertThat(run("locate", "-c", config, "5000w")).isZero();
        assertThat(run("export", "-c", config, "--before", "end", "-o", out)).isZero();
        assertThat(run("export", "-c", config, "--before", "end", "-o", out)).isEqualTo(Exit.BAD_USAGE);
        assertThat(printed.toString()).contains("--force");
        assertThat(run("locate", "-c", config, folder.resolve("data").toString(), of(a, "1")))
                .isEqualTo(Exit.BAD_USAGE);
        assertThat(run("locate", folder.resolve("data").toString())).isEqualTo(Exit.BAD_USAGE);
        assertThat(printed.toString()).contains("Missing required parameter");
    }

    /** The first server is the primary. */
    private void commit(int count, ModelLog... servers) {
        for (int i = 0; i < count; i++) {
            ModelTransaction next = ModelTransaction.rows(servers[0].nextGtid(""), random, 50);
            Stream.of(servers).forEach(server -> server.commit(next));
        }
    }

    private void commitEvents(Draft... body) {
        Gtid gtid = a.nextGtid("");
        a.commit(new ModelTransaction(
                gtid,
                Stream.concat(Stream.of(Draft.gtid(gtid, 1)), Stream.of(body)).toList()));
    }

    private static String of(ModelLog server, String numbers) {
        return server.uuid() + ":" + numbers;
    }

    private int export(String... options) throws IOException {
        for (Path file : exportedFiles()) {
            Files.delete(file);
        }
        Files.deleteIfExists(folder.resolve("out"));
        List<String> words = new ArrayList<>(List.of(
                "export",
                folder.resolve("data").toString(),
                "-o",
                folder.resolve("out").toString()));
        words.addAll(List.of(options));
        return run(words.toArray(String[]::new));
    }

    private int run(String... words) {
        printed.getBuffer().setLength(0);
        PrintWriter both = new PrintWriter(printed);
        return Main.run(both, both, words);
    }

    private void assertExported(int exit, List<String> expected) throws IOException {
        assertThat(exit).as(printed.toString()).isZero();
        assertThat(gtidsIn(exportedFiles())).isEqualTo(expected);
        assertThat(Verifier.files(new LocalDisk(), exportedFiles(), (file, done, total) -> {})
                        .faults())
                .isEmpty();
    }

    private void assertRefused(int exit, String words) {
        assertThat(printed.toString()).contains(words);
        assertThat(exit).isEqualTo(Exit.FAULT);
        assertThat(folder.toFile().list()).containsExactly("data");
    }

    private List<Path> exportedFiles() throws IOException {
        if (Files.notExists(folder.resolve("out"))) {
            return List.of();
        }
        try (Stream<Path> files = Files.list(folder.resolve("out"))) {
            return files.sorted().toList();
        }
    }

    /** In order. One whose BEGIN is followed by its COMMIT is marked as empty. */
    private static List<String> gtidsIn(List<Path> files) throws IOException {
        List<String> gtids = new ArrayList<>();
        for (Path file : files) {
            byte[] bytes = Files.readAllBytes(file);
            for (int at = 4, before = 0; at < bytes.length; ) {
                EventView event = new EventView(bytes, at, bytes.length - at);
                if (EventType.beginsTransaction(event.type())) {
                    gtids.add(String.valueOf(event.transactionHead().gtid()));
                } else if (event.type() == EventType.QUERY && before == EventType.QUERY) {
                    gtids.add(gtids.remove(gtids.size() - 1) + " empty");
                }
                before = event.type();
                at += (int) event.length();
            }
        }
        return gtids;
    }
}
