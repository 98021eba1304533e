package io.binlogrelay.server.retention;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.tuple;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.http.ArchivedStore;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.DumpStatus.State;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Manifest;
import io.netty.util.concurrent.ImmediateEventExecutor;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** A real store of five files that are all too old, a clock moved by hand, and passes run by hand. */
class RetentionServiceTest {
    private static final Duration GRACE = Duration.ofHours(24);
    private static final Retention BY_AGE = new Retention(null, Duration.ofDays(7), null, GRACE);
    private static final int WRITTEN_AT = 1_700_000_000;
    private static final DumpStatus.Client ONE_OFF =
            new DumpStatus.Client(ConsumerName.UNKNOWN, "dba", "mysqlbinlog", false);
    private static final DumpStatus.Client FOLLOWER =
            new DumpStatus.Client(new ConsumerName("db7", 3307), "repl", "mysqld", true);

    @TempDir
    Path dataDir;

    private Instant now = Instant.ofEpochSecond(WRITTEN_AT).plus(Duration.ofDays(30));
    private final OperatorLog operatorLog = new OperatorLog(() -> now);
    private final OpenDumps connected = new OpenDumps();
    private BinlogStore store;
    private RetentionService retention;

    @BeforeEach
    void storeFiveFiles() throws IOException {
        store = BinlogStore.open(new LocalDisk(), dataDir);
        StoreWriter writer = store.writer();
        writer.settle();
        writer.beginGeneration(1, new Manifest(new UUID(1, 1), 1, "8.4.2", GtidSet.EMPTY, null), Map.of(), file(1));
        writer.append(emptyBinlog());
        for (int number = 2; number <= 5; number++) {
            writer.beginFile(file(number), true);
            writer.append(emptyBinlog());
        }
        retention = service();
    }

    @AfterEach
    void close() throws IOException {
        store.close();
    }

    @Test
    void sparesAConnectedConsumerEvenWithoutAnIdentity() {
        connected.dumps.add(dump(1, null, State.CAUGHT_UP, file(3)));

        assertThat(oldestAfterAPass()).isEqualTo(file(3));
        assertThat(dataDir.resolve("0001").resolve(file(2))).doesNotExist();

        connected.dumps.clear();
        assertThat(oldestAfterAPass()).isEqualTo(file(5));
    }

    @Test
    void remembersABriefConsumerAcrossARestartAndDoesNotCountTheDowntime() {
        retention.consumers().dumpEnded(dump(1, "cdc", State.CAUGHT_UP, file(2)));
        now = now.plus(Duration.ofHours(20));
        retention.consumers().saveAtShutdown();
        now = now.plus(Duration.ofDays(3));
        retention = service();

        assertThat(oldestAfterAPass()).isEqualTo(file(2));
        now = now.plus(Duration.ofHours(3));
        assertThat(oldestAfterAPass()).isEqualTo(file(2));
        now = now.plus(Duration.ofHours(2));
        assertThat(oldestAfterAPass()).isEqualTo(file(5));
    }

    @Test
    void remembersAConnectedConsumerAcrossACrash() {
        connected.dumps.add(dump(1, "replica", State.CAUGHT_UP, file(2)));
        retention.pass();
        connected.dumps.clear();
        retention = service();

        assertThat(oldestAfterAPass()).isEqualTo(file(2));
    }

    @Test
    void aFencedSessionDoesNotMoveItsSuccessorsPlace() {
        retention.consumers().dumpEnded(dump(8, "replica", State.CAUGHT_UP, file(2)));
        retention.consumers().dumpEnded(dump(7, "replica", State.CAUGHT_UP, file(4)));

        assertThat(oldestAfterAPass()).isEqualTo(file(2));
    }

    @Test
    void aStalledConsumerKeepsWhatItsSocketMayStillHold() {
        connected.dumps.add(justRotated(State.BLOCKED));
        retention.pass();
        now = now.plus(RecentConsumers.DELIVERY_TIME);

        assertThat(oldestAfterAPass()).isEqualTo(file(3));
        assertThat(warnings()).containsExactly("Retention keeps files past max_age for cdc");
    }

    @Test
    void aConsumerThatDiesWithItsBacklogInTheSocketKeepsIt() {
        retention.consumers().dumpEnded(justRotated(State.CAUGHT_UP));
        now = now.plus(GRACE.dividedBy(2));

        assertThat(oldestAfterAPass()).isEqualTo(file(3));
    }

    @Test
    void aConsumerThatStaysCaughtUpLetsGoOfEarlierFiles() {
        connected.dumps.add(justRotated(State.CAUGHT_UP));

        assertThat(oldestAfterAPass()).isEqualTo(file(3));
        now = now.plus(RecentConsumers.DELIVERY_TIME);
        assertThat(oldestAfterAPass()).isEqualTo(file(4));
    }

    @Test
    void removesNothingByAgeWhileADumpLooksForItsStart() {
        connected.dumps.add(dump(1, "replica", State.STARTING, ""));

        assertThat(oldestAfterAPass()).isEqualTo(file(1));
    }

    @Test
    void removesNothingByAgeWhileADumpWaitsForItsStart() {
        connected.dumps.add(dump(1, "replica", State.PARKED, ""));

        assertThat(oldestAfterAPass()).isEqualTo(file(1));
    }

    @Test
    void aDamagedMemoryHoldsEveryFileForTheGraceTimeAlsoAcrossARestart() throws IOException {
        Files.writeString(dataDir.resolve("consumers"), "[{\"identity\":\"cdc\",\"fi");

        assertThat(oldestAfterAPass()).isEqualTo(file(1));
        assertThat(warnings()).last().asString().contains("consumers", "max_age removes nothing");
        retention.consumers().saveAtShutdown();
        retention = service();
        assertThat(oldestAfterAPass()).isEqualTo(file(1));
        now = now.plus(GRACE).plusSeconds(1);
        assertThat(oldestAfterAPass()).isEqualTo(file(5));
    }

    @Test
    void aReloadedDiskFloorCutsOffConsumersByNameAndWarnsOnceThatItIsOutOfReach() {
        connected.dumps.add(dump(1, null, State.CAUGHT_UP, file(1)));
        retention.consumers().dumpEnded(dump(2, "cdc server 7", State.CAUGHT_UP, file(2)));
        retention.reload(new Retention(null, null, 1L << 60, GRACE));

        assertThat(oldestAfterAPass()).isEqualTo(file(5));
        retention.pass();
        assertThat(warnings())
                .satisfiesExactly(
                        newer -> assertThat(newer).contains("cannot meet min_free_disk"),
                        older -> assertThat(older)
                                .contains("removed 4 files", "cuts off cdc server 7; reader at 127.0.0.1"));
    }

    @Test
    void theMemoryIsBoundedAndDropsWhoHasBeenAwayLongest() {
        RecentConsumers memory = new RecentConsumers();
        for (int i = 0; i <= RecentConsumers.MAX_CONSUMERS; i++) {
            memory.note(dump(i, "c" + i, State.CAUGHT_UP, "f"), now);
        }

        assertThat(memory.positions().size()).isEqualTo(RecentConsumers.MAX_CONSUMERS);
        assertThat(memory.positions().get(0).consumer()).isEqualTo("c1");
    }

    @Test
    void showsAsHeldExactlyWhatAPassKeepsUntilTheTimeShown() {
        connected.dumps.add(justRotated(State.CAUGHT_UP));
        retention.pass();
        assertThat(gone()).isEqualTo(GoneConsumers.NONE);
        retention.consumers().dumpEnded(connected.dumps.remove(0));

        assertThat(oldestAfterAPass()).isEqualTo(file(3));
        long storedBytes = store.view().sizeBytes();
        GoneConsumers.Gone shown = new GoneConsumers.Gone(
                FOLLOWER,
                7L,
                null,
                now,
                file(4),
                4L,
                storedBytes / 3 * 2 - 4,
                new GoneConsumers.Hold(file(3), 3, storedBytes),
                now.plus(GRACE));
        assertThat(gone()).isEqualTo(new GoneConsumers(List.of(shown), 1, 0, storedBytes));
        now = shown.until();
        assertThat(oldestAfterAPass()).isEqualTo(file(3));
        now = now.plusSeconds(1);
        assertThat(oldestAfterAPass()).isEqualTo(file(5));
        assertThat(gone()).isEqualTo(GoneConsumers.NONE);
        assertThat(warnings()).contains("consumer_grace has passed, and retention no longer keeps files for cdc");
    }

    @Test
    void aRestartKeepsWhenAConsumerLeftAndPutsOffItsEndByTheDowntime() {
        Instant left = now;
        retention.consumers().dumpEnded(follower(16, "u1", file(2)));
        retention.pass();
        now = now.plus(Duration.ofDays(3));
        retention = service();
        retention.pass();

        assertThat(gone().listed())
                .extracting("client", "serverId", "uuid", "position", "since", "until")
                .containsExactly(tuple(FOLLOWER, 16L, "u1", 4L, left, now.plus(GRACE)));
    }

    @Test
    void aConsumerThatIsCutOffStaysGoneAndHoldsNothing() {
        retention.consumers().dumpEnded(follower(16, null, file(2)));
        retention.reload(new Retention(1L, null, null, GRACE));
        retention.pass();

        assertThat(gone().listed()).extracting("file", "hold", "lagBytes").containsExactly(tuple(file(2), null, null));
        assertThat(gone().heldBytes()).isZero();
    }

    @Test
    void anArchivedFileIsHeldAndOneInAGapIsNot() throws IOException {
        new ArchivedStore(store, 3, number -> number == 2);
        retention.consumers().dumpEnded(follower(16, null, "old.000002"));
        assertThat(gone().listed()).extracting("hold").containsOnlyNulls();
        assertThat(gone().heldBytes()).isZero();

        // It may ask for the end of the file before, which is the gap.
        retention
                .consumers()
                .dumpEnded(new DumpStatus(
                        1,
                        FOLLOWER,
                        State.BLOCKED,
                        false,
                        7,
                        null,
                        "cdc",
                        "old.000003",
                        4,
                        104,
                        0,
                        null,
                        null,
                        Duration.ZERO,
                        ""));
        long heldBytes = store.view().sizeBytes()
                - store.view().bytesBefore(store.view().segments().get(2));
        assertThat(gone().listed())
                .extracting("hold")
                .containsExactly(null, new GoneConsumers.Hold("old.000003", 6, heldBytes));
    }

    @Test
    void aReplicaThatChangesItsAccountIsNotGoneAndKeepsItsOldHold() {
        retention.consumers().dumpEnded(follower(16, "u1", file(2)));
        now = now.plusSeconds(1);
        connected.dumps.add(
                follower(new DumpStatus.Client(FOLLOWER.name(), "repl2", "mysqld", true), 16, "u1", file(4)));

        assertThat(oldestAfterAPass()).isEqualTo(file(2));
        assertThat(gone())
                .isEqualTo(new GoneConsumers(List.of(), 0, 0, store.view().sizeBytes()));

        connected.dumps.clear();
        assertThat(gone().listed()).extracting("client.user").containsExactly("repl2");
        assertThat(retention.consumers().forget(16L, null)).isCompletedWithValue(2);
        assertThat(oldestAfterAPass()).isEqualTo(file(5));
    }

    @Test
    void aHostAloneFitsAllItsPortsAndEachShownNameFitsOne() {
        ConsumerRegister consumers = retention.consumers();
        consumers.dumpEnded(
                follower(new DumpStatus.Client(new ConsumerName("db7", 3306), "repl", "", true), 15, "u0", file(2)));
        consumers.dumpEnded(follower(16, "u1", file(2)));
        consumers.dumpEnded(follower(17, "u2", file(2)));

        assertThatThrownBy(consumers.forget(null, "db7")::join).hasMessageContaining("several");
        assertThat(consumers.forget(null, "db7:3306")).isCompletedWithValue(1);
        assertThat(consumers.forget(null, "db7:3307 (server id 17)")).isCompletedWithValue(1);
        assertThat(gone().listed()).extracting("uuid").containsExactly("u1");
    }

    @ParameterizedTest
    @ValueSource(strings = {"damaged", """
[{"identity":"any consumer of an earlier run","file":"binlog.000005","reach_back_bytes":9223372036854775807}]"""})
    void theHoldForAnUnreadableFileIsListedUnderItsOwnName(String saved) throws IOException {
        Files.writeString(dataDir.resolve("consumers"), saved);
        retention.pass();

        assertThat(gone().oneOffCount()).isZero();
        assertThat(gone().listed())
                .extracting("client.name.host", "hold.fileCount")
                .containsExactly(tuple("any consumer of an earlier run", 5));
        assertThat(retention.consumers().forget(null, "any consumer of an earlier run"))
                .isCompletedWithValue(1);
    }

    @Test
    void oneOffReadersAreCountedWithWhatTheyHoldAndNotListed() {
        retention.consumers().dumpEnded(dump(1, "dba (server id 7)", State.CAUGHT_UP, file(2)));
        retention.consumers().dumpEnded(dump(2, null, State.CAUGHT_UP, file(1)));
        retention.pass();

        assertThat(gone())
                .isEqualTo(new GoneConsumers(List.of(), 0, 1, store.view().sizeBytes()));
    }

    @Test
    void aFloodOfServerIdsDoesNotPushAReplicaOffTheList() {
        for (int id = 1; id <= GoneConsumers.MAX_LISTED; id++) {
            retention.consumers().dumpEnded(follower(id, null, file(5)));
        }
        retention.consumers().dumpEnded(follower(9999, "u1", file(5)));

        assertThat(gone().count()).isEqualTo(GoneConsumers.MAX_LISTED + 1);
        assertThat(gone().listed()).hasSize(GoneConsumers.MAX_LISTED);
        assertThat(gone().listed().get(0).uuid()).isEqualTo("u1");
    }

    @Test
    void aForgottenConsumerHoldsNothingEvenAfterACrash() {
        retention.consumers().dumpEnded(follower(16, "u1", file(2)));
        retention.consumers().dumpEnded(follower(17, "u2", file(3)));
        retention.pass();

        assertThat(retention.consumers().forget(16L, null)).isCompletedWithValue(1);
        retention = service();
        assertThat(oldestAfterAPass()).isEqualTo(file(3));
        assertThat(retention.consumers().forget(null, "db7:3307")).isCompletedWithValue(1);
        assertThat(oldestAfterAPass()).isEqualTo(file(5));
    }

    @Test
    void forgettingNeverGuessesAndSparesTheConnected() {
        retention.consumers().dumpEnded(follower(16, "u1", file(2)));
        retention.consumers().dumpEnded(follower(16, "u2", file(2)));
        retention.consumers().dumpEnded(dump(1, "dba (server id 7)", State.CAUGHT_UP, file(2)));
        connected.dumps.add(follower(17, "u3", file(4)));
        retention.pass();

        assertThatThrownBy(retention.consumers().forget(16L, null)::join)
                .hasMessageEndingWith("repl (uuid u1); repl (uuid u2)");
        assertThatThrownBy(retention.consumers().forget(17L, null)::join)
                .hasMessageContaining("has to be stopped first");
        assertThat(retention.consumers().forget(null, "repl (uuid u1)")).isCompletedWithValue(1);
        assertThat(retention.consumers().forget(null, null)).isCompletedWithValue(2);
        connected.dumps.clear();
        assertThat(gone().listed()).extracting("uuid").containsExactly("u3");
    }

    @Test
    void forgettingFailsIfItCannotBeSaved() throws IOException {
        retention.consumers().dumpEnded(follower(16, "u1", file(2)));
        Files.createDirectories(dataDir.resolve("consumers.tmp/in-the-way"));

        assertThatThrownBy(retention.consumers().forget(16L, null)::join)
                .hasMessageContaining("a restart may bring it back");
    }

    @Test
    void readsTheFileOfAnEarlierRelease() throws IOException {
        Files.writeString(dataDir.resolve("consumers"), """
                [{"identity":"dba (server id 7)","file":"binlog.000002","reach_back_bytes":0,"away_seconds":900},
                {"identity":"repl (uuid u1)","file":"binlog.000003","reach_back_bytes":0,"away_seconds":600},
                {"identity":"cdc (server id 8)","file":"binlog.000004","reach_back_bytes":0,"away_seconds":0}]""");

        assertThat(oldestAfterAPass()).isEqualTo(file(2));
        GoneConsumers first = gone();
        assertThat(first.listed()).extracting("client.name.host").containsExactly("u1", "unknown");
        assertThat(first.oneOffCount()).isOne();
        assertThat(first.listed())
                .extracting("client.user", "serverId", "uuid", "position", "since")
                .containsExactly(
                        tuple("repl", null, "u1", null, now.minusSeconds(600)), tuple("cdc", 8L, null, null, now));
        retention.consumers().saveAtShutdown();
        retention = service();
        retention.pass();
        assertThat(gone()).isEqualTo(first);
    }

    /** The bytes that release 0.1.0 wrote with two replicas and a child relay attached, after a mysqlbinlog had left. */
    @Test
    void keepsTheHoldsInAFileThatTheFirstReleaseWrote() throws IOException {
        Files.writeString(dataDir.resolve("consumers"), """
[{"identity":"replica (server id 77)","file":"binlog.000001","reach_back_bytes":0,"away_seconds":22},\
{"identity":"replica (uuid a0511047-0581-11f2-aefb-02fc00000001)","file":"binlog.000003","reach_back_bytes":23749,"away_seconds":0},\
{"identity":"replica (uuid a07b44b5-0581-11f2-af1f-02fc00000001)","file":"binlog.000003","reach_back_bytes":23780,"away_seconds":0},\
{"identity":"replica (uuid 010186d2-da5e-3b18-a264-33224dc27ae0)","file":"binlog.000003","reach_back_bytes":23780,"away_seconds":0}]""");

        assertThat(oldestAfterAPass()).isEqualTo(file(1));
        assertThat(gone().listed())
                .extracting("serverId", "uuid")
                .containsExactlyInAnyOrder(
                        tuple(77L, null),
                        tuple(null, "a0511047-0581-11f2-aefb-02fc00000001"),
                        tuple(null, "a07b44b5-0581-11f2-af1f-02fc00000001"),
                        tuple(null, "010186d2-da5e-3b18-a264-33224dc27ae0"));
    }

    private RetentionService service() {
        return new RetentionService(
                store,
                Offload.none(store),
                connected,
                operatorLog,
                () -> now,
                new LocalDisk(),
                dataDir,
                BY_AGE,
                ImmediateEventExecutor.INSTANCE);
    }

    private String oldestAfterAPass() {
        retention.pass();
        return store.view().segments().get(0).name();
    }

    private Stream<String> warnings() {
        return operatorLog.recent().stream()
                .filter(entry -> entry.level() == OperatorLog.Level.WARN)
                .map(OperatorLog.Entry::message);
    }

    /** At a file's start, where it began. */
    private static DumpStatus dump(long sessionId, String identity, State state, String file) {
        return new DumpStatus(
                sessionId, ONE_OFF, state, false, 7, null, identity, file, 4, 0, 0, null, null, Duration.ZERO, "");
    }

    /** At the start of the fourth file, having sent 100 bytes of the third. */
    private static DumpStatus justRotated(State state) {
        return new DumpStatus(
                1, FOLLOWER, state, false, 7, null, "cdc", file(4), 4, 104, 0, null, null, Duration.ZERO, "");
    }

    private static DumpStatus follower(long serverId, @Nullable String uuid, String file) {
        return follower(FOLLOWER, serverId, uuid, file);
    }

    private static DumpStatus follower(DumpStatus.Client client, long serverId, @Nullable String uuid, String file) {
        String identity = client.user() + " (" + (uuid == null ? "server id " + serverId : "uuid " + uuid) + ")";
        return new DumpStatus(
                1,
                client,
                State.CAUGHT_UP,
                true,
                serverId,
                uuid,
                identity,
                file,
                4,
                0,
                0,
                null,
                null,
                Duration.ZERO,
                "");
    }

    private GoneConsumers gone() {
        return retention.consumers().gone(connected.list());
    }

    private static String file(int number) {
        return "binlog.00000" + number;
    }

    /** A Format_description that announces CRC32, and an empty Previous_gtids. */
    private static ByteBuffer emptyBinlog() {
        byte[] description = new byte[2 + 50 + 4 + 1 + 41 + 1];
        ByteBuffer.wrap(description)
                .put(0, (byte) 4)
                .put(2, "8.4.2".getBytes(UTF_8))
                .put(56, (byte) 19)
                .put(98, (byte) 1);
        ByteBuffer file =
                ByteBuffer.allocate(256).order(ByteOrder.LITTLE_ENDIAN).position(4);
        putEvent(file, EventType.FORMAT_DESCRIPTION, description);
        putEvent(file, EventType.PREVIOUS_GTIDS, new byte[8]);
        return file.flip().position(4);
    }

    private static void putEvent(ByteBuffer file, int type, byte[] body) {
        int start = file.position();
        int length = 19 + body.length + 4;
        file.putInt(WRITTEN_AT)
                .put((byte) type)
                .putInt(1)
                .putInt(length)
                .putInt(start + length)
                .putShort((short) 0)
                .put(body);
        CRC32 crc = new CRC32();
        crc.update(file.array(), start, length - 4);
        file.putInt((int) crc.getValue());
    }

    private static final class OpenDumps implements Sessions {
        final List<DumpStatus> dumps = new ArrayList<>();

        @Override
        public List<SessionStatus> list() {
            InetSocketAddress address = new InetSocketAddress("127.0.0.1", 1);
            return dumps.stream()
                    .map(dump -> new SessionStatus(
                            1,
                            "reader",
                            address,
                            "",
                            false,
                            null,
                            SessionStatus.Activity.DUMP,
                            Instant.EPOCH,
                            null,
                            dump))
                    .toList();
        }

        @Override
        public SessionStatus find(long connectionId) {
            throw new AssertionError("retention only lists sessions");
        }

        @Override
        public void kill(long connectionId, boolean queryOnly) {
            throw new AssertionError("retention only lists sessions");
        }
    }
}
