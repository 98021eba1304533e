package io.binlogrelay.it.filter;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static org.assertj.core.api.Assertions.assertThat;

import com.github.luben.zstd.Zstd;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.TwoTeams;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.List;
import java.util.Map;

/** What must hold of a filtered stream, judged with no code of the relay's. */
final class Streams {
    static final Login TEAM = new Login("orders-team", "team-secret");

    private static final String MARKER_IN_XID = HexFormat.of().formatHex(TwoTeams.MARKER.getBytes(ISO_8859_1));

    private Streams() {}

    static DumpResult fetch(Server relay, Dump request) {
        try (DumpClient client = DumpClient.connect(relay.port(), TEAM, Map.of())) {
            return client.dump(request).drain();
        }
    }

    static boolean hasMarker(Event event) {
        return unpacked(List.of(event)).stream()
                .map(each -> new String(each.bytes(), ISO_8859_1))
                .anyMatch(text -> text.contains(TwoTeams.MARKER) || text.contains(MARKER_IN_XID));
    }

    /** The same transactions in the same places, with no marker, and with every row that has none. */
    static void assertFilteredCopy(DumpResult filtered, DumpResult whole) {
        assertThat(filtered.errorMessage()).isEmpty();
        assertThat(filtered.closed()).isFalse();
        assertThat(whole.events()).anyMatch(Streams::hasMarker);
        assertThat(filtered.events()).noneMatch(Streams::hasMarker);
        List<Transaction> originals = whole.transactions();
        List<Transaction> copies = filtered.transactions();
        assertThat(copies).hasSameSizeAs(originals);
        for (int i = 0; i < copies.size(); i++) {
            Transaction copy = copies.get(i);
            Transaction original = originals.get(i);
            assertThat(List.of(copy.gtid(), copy.start().offset(), copy.end().offset()))
                    .isEqualTo(List.of(
                            original.gtid(),
                            original.start().offset(),
                            original.end().offset()));
            assertThat(length(copy)).as("%s", copy).isLessThanOrEqualTo(length(original));
            assertThat(shownRows(unpacked(copy.events())))
                    .as("%s", copy)
                    .isEqualTo(shownRows(unpacked(original.events())));
            assertStatementsEnd(copy);
        }
    }

    static long length(Transaction transaction) {
        return transaction.events().stream().mapToLong(Event::length).sum();
    }

    /** With the events of each compressed transaction in its place. */
    static List<Event> unpacked(List<Event> events) {
        List<Event> all = new ArrayList<>();
        for (Event event : events) {
            if (!event.is(EventType.TRANSACTION_PAYLOAD)) {
                all.add(event);
                continue;
            }
            ByteBuffer in = event.body();
            Map<Integer, Integer> fields = new HashMap<>();
            for (int type = in.get(); type != 0; type = in.get()) {
                packedInteger(in);
                fields.put(type, packedInteger(in));
            }
            byte[] frame = new byte[in.remaining()];
            in.get(frame);
            assertThat(frame).hasSize(fields.get(1));
            ByteBuffer plain =
                    ByteBuffer.wrap(Zstd.decompress(frame, fields.get(3))).order(ByteOrder.LITTLE_ENDIAN);
            assertThat(plain.remaining()).isEqualTo(fields.get(3));
            while (plain.hasRemaining()) {
                byte[] inner = new byte[plain.getInt(plain.position() + 9)];
                plain.get(inner);
                all.add(new Event(event.file(), inner, false));
            }
        }
        return all;
    }

    /** Each rows event has its map, and each statement's last one says that it is. */
    private static void assertStatementsEnd(Transaction transaction) {
        List<Long> mapped = new ArrayList<>();
        for (Event event : unpacked(transaction.events())) {
            if (event.is(EventType.TABLE_MAP)) {
                mapped.add(tableId(event));
            } else if (event.type().isRows()) {
                assertThat(mapped).as("%s", transaction).contains(tableId(event));
                if ((event.body().get(6) & 1) != 0) {
                    mapped.clear();
                }
            } else {
                assertThat(mapped).as("an open statement in %s", transaction).isEmpty();
                assertThat(event.type()).isNotEqualTo(EventType.ROWS_QUERY);
            }
        }
    }

    /** The bodies, from after their flags, of the rows events whose table has no marker in its name. */
    private static List<ByteBuffer> shownRows(List<Event> events) {
        Map<Long, Boolean> hidden = new HashMap<>();
        List<ByteBuffer> rows = new ArrayList<>();
        for (Event event : events) {
            if (event.is(EventType.TABLE_MAP)) {
                hidden.put(tableId(event), hasMarker(event));
            } else if (event.type().isRows() && !hidden.get(tableId(event))) {
                rows.add(event.body().position(8));
            }
        }
        return rows;
    }

    private static long tableId(Event event) {
        return event.body().getLong(0) & 0xffff_ffff_ffffL;
    }

    private static int packedInteger(ByteBuffer in) {
        int first = Byte.toUnsignedInt(in.get());
        if (first < 0xfb) {
            return first;
        }
        byte[] value = new byte[first == 0xfc ? 2 : first == 0xfd ? 3 : 8];
        in.get(value);
        return ByteBuffer.wrap(Arrays.copyOf(value, 8))
                .order(ByteOrder.LITTLE_ENDIAN)
                .getInt();
    }
}
