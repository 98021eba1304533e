package io.binlogrelay.server.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.RealBinlogs;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.search.Criteria;
import io.binlogrelay.server.search.RowDrafts;
import io.binlogrelay.server.search.Search;
import io.binlogrelay.server.search.Top;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.Set;

/**
 * All that a search decodes: Table_map and rows events, statements and compressed transactions. The input is a list of
 * events, each type 1, body length 2, body. They are read as one transaction, and again as a compressed one.
 */
final class ChangesTarget implements Target {
    private static final Path FILE = ModelMirror.path("binlog.000001");

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1));

    ChangesTarget() {
        try {
            new ModelMirror(disk).follow(log).close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    /** What real servers wrote between a transaction's GTID and its end. */
    @Override
    public List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (String name : RealBinlogs.ALL) {
            ByteArrayOutputStream list = new ByteArrayOutputStream();
            for (byte[] event : RealBinlogs.events(name)) {
                int length = event.length - 19 - (name.equals("8.4/binlog.000002") ? 0 : 4);
                boolean begins =
                        event[4] == EventType.QUERY && new String(event, 0, 19 + length, UTF_8).endsWith("BEGIN");
                if (EventType.beginsTransaction(event[4]) && list.size() > 0) {
                    seeds.add(list.toByteArray());
                    list.reset();
                } else if (!EventType.framesFile(event[4])
                        && !EventType.beginsTransaction(event[4])
                        && event[4] != EventType.XID
                        && !begins) {
                    list.writeBytes(new byte[] {event[4], (byte) length, (byte) (length >> 8)});
                    list.write(event, 19, length);
                }
            }
        }
        return seeds;
    }

    @Override
    public void run(byte[] input) throws IOException {
        List<Draft> events = new ArrayList<>();
        for (int at = 0; at + 3 <= input.length; ) {
            int end = Math.min(input.length, at + 3 + ((input[at + 1] & 0xff) | (input[at + 2] & 0xff) << 8));
            events.add(new Draft(input[at] & 0xff, 0, Arrays.copyOfRange(input, at + 3, end)));
            at = end;
        }
        search(RowDrafts.transaction(events));
        assertThat(search(RowDrafts.compressed(RowDrafts.transaction(events))))
                .as("the rows of the sound transaction that follows")
                .isEqualTo(3);
    }

    /** Whatever the store takes, a search reads to its end. */
    private long search(List<Draft> body) throws IOException {
        ModelFile file = new ModelFile("binlog.000001", 1, Checksum.CRC32, GtidSet.EMPTY);
        file.add(Draft.gtid(null, 1)).add(body.toArray(Draft[]::new));
        List<Draft> sound = RowDrafts.transaction(RowDrafts.rows("shop.orders", Operation.UPDATE, 3, 1));
        file.add(Draft.gtid(null, 2_000_000)).add(sound.toArray(Draft[]::new));
        disk.tamper(FILE, file.bytes());
        try (BinlogStore store = BinlogStore.openReadOnly(disk, ModelMirror.DIR)) {
            Criteria all = new Criteria(Set.of(), null, null, TableFilter.NONE);
            new Top(true, 2).count(new Search(store, all, Pace.NONE)).largest().forEach(Top.Large::tableList);
            Criteria later = new Criteria(Set.of(), Instant.ofEpochSecond(2), null, TableFilter.NONE);
            return new Top(true, 0).count(new Search(store, later, Pace.NONE)).rows();
        }
    }
}
