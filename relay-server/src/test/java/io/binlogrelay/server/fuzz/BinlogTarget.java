package io.binlogrelay.server.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.RealBinlogs;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.IndexFile;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Collections;
import java.util.List;
import java.util.Random;

/**
 * The file scanner, and searches in what it accepts. The input is also read as a list of events that get the right
 * lengths, offsets and checksums, which a fuzzer would never hit: type 1, flags 1, body length 1, body.
 */
final class BinlogTarget implements Target {
    private static final Path FILE = ModelMirror.DIR.resolve("0001/binlog.000001");

    private final FakeDisk disk = new FakeDisk();

    BinlogTarget() {
        try {
            new ModelMirror(disk).follow(new ModelLog(1, new Random(1))).close();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    @Override
    public List<byte[]> seeds() {
        List<byte[]> seeds = new ArrayList<>();
        for (String name : RealBinlogs.ALL) {
            ByteArrayOutputStream list = new ByteArrayOutputStream();
            for (byte[] event : RealBinlogs.events(name).stream().skip(2).toList()) {
                int length = Math.min(255, event.length - 19 - (name.equals("8.4/binlog.000002") ? 0 : 4));
                list.writeBytes(new byte[] {event[4], event[17], (byte) length});
                list.write(event, 19, length);
            }
            Collections.addAll(seeds, RealBinlogs.bytes(name), list.toByteArray());
        }
        return seeds;
    }

    @Override
    public void run(byte[] input) throws IOException {
        if (input.length > 0 && input[0] == (byte) 0xfe) {
            check(input);
            return;
        }
        ModelFile file = new ModelFile("binlog.000001", 1, Checksum.CRC32, GtidSet.EMPTY);
        for (int at = 0; at + 3 <= input.length; at += 3 + (input[at + 2] & 0xff)) {
            byte[] body = Arrays.copyOfRange(input, at + 3, at + 3 + (input[at + 2] & 0xff));
            file.add(new Draft(input[at], input[at + 1] & 0xff, body));
        }
        check(file.bytes());
    }

    private void check(byte[] file) throws IOException {
        disk.tamper(FILE, file);
        BinlogStore store = BinlogStore.openReadOnly(disk, ModelMirror.DIR);
        if (store.view().isEmpty()) {
            return;
        }
        Segment segment = store.view().active();
        FileIndex index = store.reader().index(segment);
        assertThat(ModelMirror.read(store, segment)).isEqualTo(Arrays.copyOf(file, (int) index.end()));
        assertThat(IndexFile.decode(IndexFile.encode(index.sealed())).ending()).isEqualTo(index.ending());

        Lookup lookup = new Lookup(store.reader());
        Lookup.Found first = lookup.firstNotIn(segment, index, GtidSet.EMPTY);
        assertThat(first != null)
                .isEqualTo(index.ending().transactionsEnd() > index.head().end());
        assertThat(lookup.place(segment, index.ending().transactionsEnd())).isEqualTo(new Placement.Boundary());
        assertThat(lookup.place(segment, index.end() - 1)).isInstanceOf(Placement.InsideEvent.class);
        lookup.place(segment, index.ending().lastEventStart());
    }
}
