package io.binlogrelay.server.downstream.dump;

import static io.binlogrelay.server.downstream.dump.TableEvents.HIDDEN;
import static io.binlogrelay.server.downstream.dump.TableEvents.SECRET;
import static io.binlogrelay.server.downstream.dump.TableEvents.SHOWN;
import static io.binlogrelay.server.downstream.dump.TableEvents.begin;
import static io.binlogrelay.server.downstream.dump.TableEvents.compressed;
import static io.binlogrelay.server.downstream.dump.TableEvents.map;
import static io.binlogrelay.server.downstream.dump.TableEvents.query;
import static io.binlogrelay.server.downstream.dump.TableEvents.rows;
import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import com.github.luben.zstd.ZstdOutputStream;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;
import org.junit.jupiter.params.provider.ValueSource;

/** Filtered dumps at the edges of blocks and packets, with faults, and with input that no real server writes. */
class FilteredDumpTest {
    private static final int MAX_PACKET = 0xff_ffff;
    private static final int HEADER_AND_CRC = 23;

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Deque<Runnable> filterThreads = new ArrayDeque<>();

    @AutoClose
    private final ModelMirror mirror = new ModelMirror(disk);

    private DumpRig rig;
    private long serverIds;

    /** The checksum may lie in the first block, in the second, or across both. So may the end of a packet. */
    @ParameterizedTest
    @ValueSource(
            ints = {
                Block.MAX_BYTES,
                Block.MAX_BYTES + 1,
                Block.MAX_BYTES + 4,
                Block.MAX_BYTES + 5,
                2 * Block.MAX_BYTES + 2,
                MAX_PACKET - 1,
                MAX_PACKET
            })
    void aLargeEventGetsTheEndOfItsStatementAndANewChecksum(int eventBytes) throws IOException {
        int body = eventBytes - HEADER_AND_CRC;
        ModelFile.Placed placed = commit(
                begin(), map(SHOWN), map(HIDDEN), rows(SHOWN, body, false), rows(HIDDEN, 300_000, true), Draft.xid());

        Received got = receive(from(placed.start()));

        assertThat(got.types())
                .containsExactly(
                        EventType.GTID, EventType.QUERY, EventType.TABLE_MAP, EventType.WRITE_ROWS, EventType.XID);
        byte[] sent = got.events().get(3);
        assertThat(Arrays.equals(
                        sent,
                        rows(SHOWN, body, true).endingAt(EventView.of(sent).logPos(), 1, Checksum.CRC32)))
                .isTrue();
    }

    /** Three sizes of what is left out give all three remainders of the padding. */
    @ParameterizedTest
    @ValueSource(ints = {40, 41, 42, 300_000, 700_000})
    void aCompressedTransactionKeepsItsSizeAndHoldsOnlyWhatIsAllowed(int hiddenBytes) throws IOException {
        Draft shown = rows(SHOWN, hiddenBytes < 700_000 ? 100 : 600_000, true);
        Draft payload =
                compressed(begin(), map(HIDDEN), rows(HIDDEN, hiddenBytes, true), map(SHOWN), shown, Draft.xid());
        ModelFile.Placed placed = commit(payload);

        Received got = receive(from(placed.start()));

        assertThat(got.events()).hasSize(2);
        assertThat(got.events().get(1)).hasSize(payload.body().length + HEADER_AND_CRC);
        assertThat(TableEvents.unpack(got.events().get(1)))
                .isEqualTo(TableEvents.plain(begin(), map(SHOWN), shown, Draft.xid()));
    }

    /** Next to nothing is left out, so the relay has to pack at least as well as the source did. */
    @ParameterizedTest
    @ValueSource(ints = {1, 3, 7, 13, 16})
    void whatIsLeftFitsIntoTheFrameOfASourceWithAnyUsualLevel(int level) throws IOException {
        List<Draft> shown = IntStream.of(5, 200, 5000, 20_000)
                .mapToObj(FilteredDumpTest::words)
                .toList();
        int start = log.active().size();
        for (Draft rows : shown) {
            commit(packedAsByMysql(level, rows));
        }

        Received got = receive(from(start));

        assertThat(got.error()).isEmpty();
        for (int i = 0; i < shown.size(); i++) {
            assertThat(TableEvents.unpack(got.events().get(2 * i + 1)))
                    .isEqualTo(TableEvents.plain(begin(), map(SHOWN), shown.get(i), Draft.xid()));
        }
    }

    /** At this level a few bytes more or less at the start change the size by more than was left out. */
    @Test
    void stopsIfItCannotPackAsWellAsTheSource() throws IOException {
        Received got = receive(from(commit(packedAsByMysql(19, words(20_000))).start()));

        assertThat(got.events()).isEmpty();
        assertThat(got.error()).contains("do not fit", "zstd level");
    }

    static Stream<Arguments> unfilterable() {
        byte[] plain = TableEvents.plain(
                begin(), map(SHOWN), rows(SHOWN, 20, true), map(HIDDEN), rows(HIDDEN, 20, true), Draft.xid());
        byte[] frame = Zstd.compress(plain);
        Draft unknown = new Draft(99, 0, SECRET.getBytes(ISO_8859_1));
        return Stream.of(
                Arguments.of("unknown type 99", List.of(begin(), unknown, Draft.xid())),
                Arguments.of("unknown type 99", List.of(compressed(begin(), unknown, Draft.xid()))),
                Arguments.of("unknown type 40", List.of(compressed(TableEvents.payload(frame, plain.length)))),
                Arguments.of("without a Table_map", List.of(begin(), rows(HIDDEN, 20, true), Draft.xid())),
                Arguments.of(
                        "without a Table_map",
                        List.of(begin(), map(SHOWN), rows(SHOWN, 20, true), rows(SHOWN, 20, true), Draft.xid())),
                Arguments.of("unreadable", List.of(begin(), Draft.of(EventType.TABLE_MAP, 3), Draft.xid())),
                Arguments.of("cannot be unpacked", List.of(TableEvents.payload(plain, plain.length))),
                Arguments.of(
                        "cannot be unpacked", List.of(TableEvents.payload(frame, TableEvents.plain(begin()).length))),
                Arguments.of("less than it states", List.of(TableEvents.payload(frame, plain.length + 19))),
                Arguments.of("last event", List.of(begin(), query("shop", "ROLLBACK " + SECRET))));
    }

    @ParameterizedTest
    @MethodSource("unfilterable")
    void stopsAtWhatItCannotReadEvenIfItMayWithholdStatements(String reason, List<Draft> body) throws IOException {
        commitShown();
        ModelFile.Placed bad = commit(body.toArray(Draft[]::new));
        commitShown();
        rig().allow("team", access(TableFilter.Unfilterable.WITHHOLD, "shop.orders"));

        Received stopped = receive(excluding(GtidSet.EMPTY));
        Received skipped = receive(excluding(GtidSet.parse(bad.transaction().toString())));

        assertThat(stopped.types()).containsOnlyOnce(EventType.GTID, EventType.XID);
        assertThat(stopped.error())
                .contains(bad.transaction().toString(), "lift the account's filter")
                .containsIgnoringCase(reason);
        assertThat(skipped.error()).isEmpty();
        assertThat(skipped.types())
                .filteredOn(type -> type == EventType.WRITE_ROWS)
                .hasSize(2);
    }

    @Test
    void leavesOutUnknownEventsThatMayBeIgnoredAndPassesAnIncident() throws IOException {
        Draft ignorable = new Draft(99, 0x80, Arrays.copyOf(SECRET.getBytes(ISO_8859_1), 600_000));
        int start = commit(
                        begin(),
                        ignorable,
                        new Draft(EventType.VIEW_CHANGE, 0, SECRET.getBytes(ISO_8859_1)),
                        Draft.xid())
                .start();
        log.active().add(ignorable, Draft.of(EventType.INCIDENT, 3));

        assertThat(receive(from(start)).types())
                .containsExactly(EventType.GTID, EventType.QUERY, EventType.XID, EventType.INCIDENT);
    }

    @Test
    void aRowsEventWithoutATableStillEndsTheStatement() throws IOException {
        int start = commit(begin(), map(SHOWN), rows(SHOWN, 20, false), rows(0xff_ffff, 10, true), Draft.xid())
                .start();

        Received got = receive(from(start));

        assertThat(got.events()).hasSize(5);
        assertThat(EventView.of(got.events().get(3)).endsStatement()).isTrue();
    }

    @ParameterizedTest
    @ValueSource(ints = {100, 600_000})
    void resumesAtTheEdgesOfAStandInAndAtNoOtherPlaceInsideAnEvent(int bytes) throws IOException {
        ModelFile.Placed emptied = commit(compressed(begin(), map(HIDDEN), rows(HIDDEN, bytes, true), Draft.xid()));
        ModelFile.Placed kept = commit(compressed(begin(), map(SHOWN), rows(SHOWN, bytes, true), Draft.xid()));
        long beginEnd =
                EventView.of(receive(from(emptied.start())).events().get(1)).logPos();

        for (long edge : new long[] {beginEnd, emptied.end() - 31}) {
            assertThat(receive(from(edge)).types())
                    .containsExactly(EventType.XID, EventType.GTID, EventType.TRANSACTION_PAYLOAD);
        }
        for (long inside : new long[] {beginEnd + 1, beginEnd - emptied.start() + kept.start(), kept.end() - 31}) {
            Received refused = receive(from(inside));
            assertThat(refused.events()).isEmpty();
            assertThat(refused.error()).contains(inside + " is inside an event");
        }
        rig().allow("team", Access.EVERYTHING);
        assertThat(receive(from(beginEnd)).error()).contains("is inside an event");
    }

    @Test
    void anXaCommitSharesTheFateOfTheLastTransactionWithItsIdHoweverFarBack() throws IOException {
        prepare("X'61',X'',1", SHOWN);
        commit(query("", "XA COMMIT X'61',X'',1"));
        prepare("X'61',X'',1", HIDDEN);
        prepare("X'62',X'',1", SHOWN);
        log.rotate();
        commit(begin(), map(HIDDEN), rows(HIDDEN, 9 << 20, true), Draft.xid());
        log.rotate();
        int start = commit(query("", "XA COMMIT X'61',X'',1")).start();
        commit(query("", "XA ROLLBACK X'62',X'',1"));
        commit(query("", "XA COMMIT X'63',X'',1"));

        assertThat(receive(from(start)).queries())
                .containsExactly("BEGIN", "XA ROLLBACK X'62',X'',1", "XA COMMIT X'63',X'',1");
    }

    @Test
    void accountsWithEqualFiltersShareTheWork() throws IOException {
        int start = log.active().size();
        IntStream.range(0, 300).forEach(n -> commit(begin(), map(HIDDEN), rows(HIDDEN, 3000, true), Draft.xid()));
        rig().allow("team", access(TableFilter.Unfilterable.STOP, "shop.orders", "a.*"));
        rig.allow("same", access(TableFilter.Unfilterable.STOP, "a.*", "shop.orders"));
        rig.allow("other", access(TableFilter.Unfilterable.STOP, "shop.orders"));
        long covered = log.active().size() - start;

        List<DumpRig.Client> clients = List.of(from(start), from("same", start), from("unfiltered", start));

        assertThat(receive(clients.get(0)).events())
                .hasSize(900)
                .containsExactlyElementsOf(receive(clients.get(1)).events());
        assertThat(clients.get(2).received()).contains(SECRET);
        assertThat(rig.count(Counter.FILTERED_BYTES)).isEqualTo(covered);
        receive(from("other", start));
        assertThat(rig.count(Counter.FILTERED_BYTES)).isEqualTo(2 * covered);
    }

    @Test
    void aWiderFilterAppliesFromTheNextTransactionOn() throws IOException {
        Draft[] body = {
            begin(),
            map(SHOWN),
            rows(SHOWN, 200_000, false),
            rows(SHOWN, 200_000, true),
            map(HIDDEN),
            rows(HIDDEN, 20, true),
            Draft.xid()
        };
        int start = commit(body).start();
        commit(body);
        DumpRig.Client client = from(start);
        String first = "";
        while (first.length() < 200_000) {
            filterThreads.remove().run();
            first += client.received();
        }

        rig.allow("team", Access.EVERYTHING);

        assertThat(Received.of(first + drain(client)).types())
                .filteredOn(type -> type == EventType.WRITE_ROWS)
                .hasSize(2 + 3);
    }

    /** More than there are open streams, and each with a filter of its own, so that some lose theirs. */
    @Test
    void dumpsThatStallInsideALargeEditedEventHoldUpNobodyAndGoOnLater() throws IOException {
        int start = commit(compressed(
                        begin(),
                        map(SHOWN),
                        map(HIDDEN),
                        rows(SHOWN, 900_000, false),
                        rows(HIDDEN, 20, true),
                        Draft.xid()))
                .start();
        Map<DumpRig.Client, String> stalled = new LinkedHashMap<>();
        while (stalled.size() < 20) {
            String user = "team" + stalled.size();
            rig().allow(user, access(TableFilter.Unfilterable.STOP, "shop.orders", user + ".*"));
            DumpRig.Client client = from(user, start);
            String wire = client.received();
            for (; wire.length() < 200_000; wire += client.received()) {
                filterThreads.remove().run();
            }
            client.channel().unsafe().outboundBuffer().setUserDefinedWritability(1, false);
            stalled.put(client, wire + drain(client));
        }

        List<byte[]> whole = receive(from(start)).events();

        assertThat(TableEvents.unpack(whole.get(1))).hasSizeGreaterThan(900_000);
        stalled.forEach((client, wire) -> {
            assertThat(wire.length()).isLessThan(600_000);
            client.channel().unsafe().outboundBuffer().setUserDefinedWritability(1, true);
            assertThat(Arrays.equals(Received.of(wire + drain(client)).events().get(1), whole.get(1)))
                    .isTrue();
        });
    }

    /** Debezium would count one among the events to skip when it resumes there. */
    @Test
    void sendsNoHeartbeatInsideATransactionAndDoesNotReadWhatItLeavesOutAgain() throws IOException {
        Stream<Draft> hidden = IntStream.range(0, 500).mapToObj(n -> rows(HIDDEN, 8000, n == 499));
        int start = commit(Stream.of(
                                Stream.of(begin(), map(HIDDEN)),
                                hidden,
                                Stream.of(map(SHOWN), rows(SHOWN, 20, true), Draft.xid()))
                        .flatMap(events -> events)
                        .toArray(Draft[]::new))
                .start();
        DumpRig.Client client = from(start);
        String before = client.receivedWithin(2);
        filterThreads.remove().run();

        String begun = before + client.receivedWithin(2) + client.receivedWithin(2);
        filterThreads.remove().run();
        Received all = Received.of(begun + client.receivedWithin(2));

        assertThat(Received.of(begun).types()).containsExactly(EventType.GTID, EventType.QUERY);
        assertThat(Received.of(begun).heartbeats())
                .isPositive()
                .isEqualTo(Received.of(before).heartbeats());
        assertThat(all.types()).endsWith(EventType.WRITE_ROWS, EventType.XID);
        assertThat(all.heartbeats()).isGreaterThan(Received.of(before).heartbeats());
    }

    @Test
    void aPurgeUnderADumpByPositionEndsItWithAnError() throws IOException {
        int start = commit(begin(), map(SHOWN), rows(SHOWN, 200_000, true), Draft.xid())
                .start();
        commit(begin(), map(SHOWN), rows(SHOWN, 200_000, true), Draft.xid());
        DumpRig.Client client = from(start);
        filterThreads.remove().run();
        String first = client.received();
        mirror.follow(log.rotate())
                .store()
                .purgeBefore(mirror.segment(log.active().name()));

        assertThat(Received.of(first + drain(client)).error()).contains("was purged");
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void waitsForTheRepairOfADamagedBlockAndGoesOn(boolean insideAnEditedEvent) throws IOException {
        int start = commitShown().start();
        Draft large = rows(SHOWN, 900_000, false);
        ModelFile.Placed placed = insideAnEditedEvent
                ? commit(begin(), map(SHOWN), map(HIDDEN), large, rows(HIDDEN, 20, true), Draft.xid())
                : commit(begin(), map(SHOWN), rows(SHOWN, 200_000, false), rows(SHOWN, 200_001, true), Draft.xid());
        String file = log.active().name();
        log.rotate();
        mirror.follow(log).close();
        disk.flipBit(ModelMirror.path(file), placed.end() - (insideAnEditedEvent ? 300_000 : 100));
        rig();
        DumpRig.Client client = rig.ask("team", new DumpRequest(0, 7, file, start, null));

        String before = drain(client);
        assertThat(client.status().state()).isEqualTo(DumpStatus.State.PARKED);
        assertThat(before).contains("orders");
        mirror.follow(log);
        String after = client.receivedWithin(2) + drain(client);

        assertThat(Received.of(before + after).types())
                .filteredOn(type -> type == EventType.XID)
                .hasSize(2);
    }

    @Test
    void noChangeToACompressedTransactionBringsAnInternalError() throws IOException {
        Random random = new Random(1);
        byte[] plain = TableEvents.plain(
                query(SECRET, "BEGIN"),
                query("shop", "CREATE TABLE orders (a INT) START TRANSACTION"),
                map(SHOWN),
                map(HIDDEN),
                rows(SHOWN, 20, false),
                rows(HIDDEN, 20, true),
                Draft.xid());
        List<ModelFile.Placed> all = new ArrayList<>();
        for (int i = 0; i < 600; i++) {
            byte[] changed = plain.clone();
            changed[random.nextInt(changed.length)] = (byte) random.nextInt(i % 2 == 0 ? 256 : 45);
            Draft payload = TableEvents.payload(Zstd.compress(changed), changed.length);
            if (i % 5 == 0) {
                payload.body()[random.nextInt(payload.body().length)] ^= (byte) (1 << random.nextInt(8));
            }
            all.add(commit(payload));
        }

        List<Boolean> stopped = new ArrayList<>();
        for (ModelFile.Placed placed : all) {
            Received got = Received.of(drain(excluding(
                    log.executed().minus(GtidSet.parse(placed.transaction().toString())))));
            stopped.add(!got.error().isEmpty());
            assertThat(got.error().contains("cannot be filtered")
                            || got.events().size() >= 2)
                    .as("%s", placed)
                    .isTrue();
        }

        assertThat(stopped).contains(true, false);
    }

    private ModelFile.Placed commit(Draft... body) {
        Gtid gtid = log.nextGtid("");
        byte[] head = Arrays.copyOf(Draft.gtid(gtid, Draft.TIME * 1_000_000).body(), 62);
        long length = 85
                + Stream.of(body)
                        .mapToLong(event -> event.body().length + HEADER_AND_CRC)
                        .sum();
        ByteBuffer.wrap(head)
                .order(ByteOrder.LITTLE_ENDIAN)
                .put(49, (byte) 0xfe)
                .putLong(50, length);
        Draft first = new Draft(EventType.GTID, 0, head);
        return log.commit(new ModelTransaction(
                gtid, Stream.concat(Stream.of(first), Stream.of(body)).toList()));
    }

    private ModelFile.Placed commitShown() {
        return commit(begin(), map(SHOWN), rows(SHOWN, 20, true), Draft.xid());
    }

    private void prepare(String xid, int table) {
        commit(
                query("", "XA START " + xid),
                map(table),
                rows(table, 20, true),
                query("", "XA END " + xid),
                Draft.of(EventType.XA_PREPARE, 14));
    }

    private static Draft words(int count) {
        String words =
                new Random(1).ints(count, 0, 500).mapToObj(n -> "word" + n).collect(Collectors.joining(" "));
        Draft rows = rows(SHOWN, words.length() + 8, true);
        System.arraycopy(words.getBytes(ISO_8859_1), 0, rows.body(), 8, words.length());
        return rows;
    }

    private static Draft packedAsByMysql(int level, Draft shown) throws IOException {
        byte[] plain = TableEvents.plain(begin(), map(HIDDEN), rows(HIDDEN, 20, true), map(SHOWN), shown, Draft.xid());
        ByteArrayOutputStream frame = new ByteArrayOutputStream();
        try (ZstdOutputStream zstd = new ZstdOutputStream(frame, level)) {
            zstd.write(plain);
        }
        return TableEvents.payload(frame.toByteArray(), plain.length);
    }

    private static Access access(TableFilter.Unfilterable unfilterable, String... tables) {
        return new Access(
                true,
                new TableFilter(
                        Stream.of(tables).map(TablePattern::parse).collect(Collectors.toSet()),
                        Set.of(),
                        unfilterable));
    }

    private DumpRig rig() throws IOException {
        if (rig == null) {
            rig = new DumpRig(mirror.follow(log).store(), Runnable::run, filterThreads::add);
            rig.allow("team", access(TableFilter.Unfilterable.STOP, "shop.orders"));
        }
        return rig;
    }

    private DumpRig.Client from(long offset) throws IOException {
        DumpRig.Client client = from("team", offset);
        client.channel().runPendingTasks();
        return client;
    }

    private DumpRig.Client from(String user, long offset) throws IOException {
        return rig().ask(user, new DumpRequest(0, ++serverIds, log.active().name(), offset, null));
    }

    private DumpRig.Client excluding(GtidSet has) throws IOException {
        return rig().ask("team", new DumpRequest(0, ++serverIds, "", 4, has));
    }

    private String drain(DumpRig.Client client) {
        StringBuilder wire = new StringBuilder(client.received());
        while (!filterThreads.isEmpty()) {
            filterThreads.remove().run();
            wire.append(client.received());
        }
        return wire.toString();
    }

    private Received receive(DumpRig.Client client) {
        String wire = drain(client);
        assertThat(wire.contains(SECRET)).as("the secret is on the wire").isFalse();
        return Received.of(wire);
    }

    /** @param events those of transactions, and Incidents */
    private record Received(List<byte[]> events, int heartbeats, String error) {
        static Received of(String wire) {
            ByteBuffer in = ByteBuffer.wrap(wire.getBytes(ISO_8859_1)).order(ByteOrder.LITTLE_ENDIAN);
            List<byte[]> events = new ArrayList<>();
            int heartbeats = 0;
            for (int sequence = 1; in.hasRemaining(); ) {
                ByteArrayOutputStream message = new ByteArrayOutputStream();
                for (int size = MAX_PACKET; size == MAX_PACKET; in.position(in.position() + size)) {
                    int header = in.getInt();
                    assertThat(header >>> 24).isEqualTo(sequence++ & 0xff);
                    size = header & MAX_PACKET;
                    message.write(in.array(), in.position(), size);
                }
                byte[] payload = message.toByteArray();
                if (payload[0] != 0) {
                    return new Received(events, heartbeats, new String(payload, ISO_8859_1));
                }
                byte[] event = Arrays.copyOfRange(payload, 1, payload.length);
                int type = EventView.of(event).type();
                assertThat(EventView.of(event).length()).isEqualTo(event.length);
                assertThat(Checksum.CRC32.matches(event)).isTrue();
                if (EventType.isHeartbeat(type)) {
                    heartbeats++;
                } else if (!EventType.framesFile(type)) {
                    events.add(event);
                }
            }
            return new Received(events, heartbeats, "");
        }

        List<Integer> types() {
            return events.stream().map(event -> EventView.of(event).type()).toList();
        }

        List<String> queries() {
            return events.stream()
                    .map(EventView::of)
                    .filter(event -> event.type() == EventType.QUERY)
                    .map(event -> event.text(event.queryTextStart(), event.bodyEnd(Checksum.CRC32)))
                    .toList();
        }
    }
}
