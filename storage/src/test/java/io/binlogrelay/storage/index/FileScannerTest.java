package io.binlogrelay.storage.index;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.protocol.testing.RealBinlogs;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FileScannerTest {
    private static final String NAME = "binlog.000001";

    private final ModelLog log = new ModelLog(1, new Random(1));

    @ParameterizedTest
    @ValueSource(strings = {"8.4/binlog.000002", "8.4/binlog.000003", "5.7/binlog.000001"})
    void buildsTheSameIndexAtEverySplitPoint(String name) throws IOException {
        byte[] file = RealBinlogs.bytes(name);
        FileIndex whole = scan(file).index();

        assertThat(whole.end()).isEqualTo(file.length);
        for (int split = 4; split <= file.length; split++) {
            assertThat(encoded(scan(file, split).index())).isEqualTo(encoded(whole));
        }
    }

    @Test
    void buildsTheSameIndexFromASliceAndFromABufferWithoutAnArray() throws IOException {
        byte[] file = RealBinlogs.bytes("8.4/binlog.000001");
        ByteBuffer slice = ByteBuffer.wrap(file).position(4).slice();

        for (ByteBuffer bytes : List.of(slice.asReadOnlyBuffer(), slice)) {
            FileScanner scanner = new FileScanner(NAME, FileScanner.BlockSink.DISCARD);
            scanner.feed(bytes);
            assertThat(encoded(scanner.index())).isEqualTo(encoded(scan(file).index()));
        }
    }

    @Test
    void describesARealFile() throws IOException {
        FileIndex index = scan(RealBinlogs.bytes("8.4/binlog.000001")).index();
        FileIndex next = scan(RealBinlogs.bytes("8.4/binlog.000002")).index();

        assertThat(index.logged()).isEqualTo(next.head().previousGtids());
        assertThat(index.head().end()).isEqualTo(158);
        assertThat(index.ending().transactionsEnd()).isEqualTo(5573);
        assertThat(index.ending().rotatesTo()).isEqualTo("binlog.000002");
        assertThat(next.head().checksum()).isEqualTo(Checksum.NONE);
    }

    @Property(tries = 25, seed = "1")
    void blocksCoverTheFileWhereverItIsSplitOrResumed(@ForAll long seed) throws IOException {
        Random random = new Random(seed);
        ModelLog source = new ModelLog(1, random).rotate(random.nextBoolean() ? Checksum.CRC32 : Checksum.NONE);
        for (int i = 0; i < 12; i++) {
            source.commit(ModelTransaction.any(source.nextGtid(""), random, 4));
        }
        ModelFile model = source.active();
        byte[] file = model.bytes();
        FileIndex index = scan(file, random.ints(30, 4, file.length).sorted().toArray())
                .index()
                .sealed();

        assertThat(index.gtids()).isEqualTo(source.executed());
        assertBlocksDescribe(index, model);

        FileIndex part = scan(Arrays.copyOf(file, random.nextInt(model.headEnd(), file.length)))
                .index();
        FileScanner resumed = new FileScanner(NAME, FileScanner.BlockSink.DISCARD, part);
        resumed.feed(ByteBuffer.wrap(file).position((int) part.end()));
        assertThat(encoded(resumed.index())).isEqualTo(encoded(index));
        assertThat(encoded(IndexFile.decode(encoded(index)))).isEqualTo(encoded(index));
    }

    /** The checksum of the longer ones lies across two blocks. */
    @ParameterizedTest
    @ValueSource(ints = {-1, 0, 1, 2, 3, 4, 5})
    void checksAnEventOfAboutOneBlock(int beyondBlock) throws IOException {
        ModelFile.Placed placed = log.commitRows(Block.MAX_BYTES + beyondBlock - 23);
        byte[] file = log.active().bytes();

        assertBlocksDescribe(scan(file).index().sealed(), log.active());
        file[placed.end() - 32] ^= 1;
        assertThatThrownBy(() -> scan(file)).hasMessageContaining("checksum does not match");
    }

    @Test
    void noticesAChangeOfAnyByte() throws IOException {
        byte[] file = RealBinlogs.bytes("8.4/binlog.000003");

        for (int at = 4; at < file.length; at++) {
            byte[] changed = file.clone();
            changed[at] ^= 0x10;
            assertThatThrownBy(() -> scan(changed)).as("byte %d", at).isInstanceOf(BinlogFault.class);
        }
    }

    @Test
    void namesFileOffsetAndGtidWhenTheGrammarBreaks() {
        int start = log.active().size();
        Gtid open = log.nextGtid("");
        int second = log.active().add(Draft.gtid(open, 1), Draft.query("BEGIN")).size();
        log.commitRows(10);

        assertThatThrownBy(() -> scan(log.active().bytes()))
                .hasMessage(
                        "binlog.000001 at offset %d: a GTID event stands inside an open transaction (in transaction %s, which starts at offset %d)",
                        second, open, start);
    }

    @Test
    void refusesEventsOutOfPlace() {
        assertRefused("follows the file's closing Rotate", Draft.rotate("binlog.000002", 4), Draft.gtid(null, 1));
        assertRefused("a second file head", Draft.description(Checksum.CRC32, 0));
        assertRefused("names no file", Draft.rotate("", 4));
        assertRefused("names no file", Draft.rotate("x".repeat(70_000), 4));
        assertRefused("too short", Draft.of(EventType.GTID, 3));
        assertRefused("too short", Draft.gtid(null, 1), Draft.query("BEGIN"), Draft.of(EventType.WRITE_ROWS, 0));
    }

    @Test
    void refusesAnEventThatCameTwice() throws IOException {
        ModelFile.Placed placed = log.commitRows(10);
        FileScanner scanner = scan(log.active().bytes());

        assertThatThrownBy(
                        () -> scanner.feed(ByteBuffer.wrap(log.active().events().get(placed.start()))))
                .hasMessageContaining("claims to end at");
        assertThat(scanner.index().end()).isEqualTo(placed.end());
    }

    @Test
    void countsOnPast4GiB() throws IOException {
        byte[] head = log.active().bytes();
        FileIndex small = scan(head).index();
        long start = Position.WRAP - 100;
        Block last = new Block(
                start, start + 50, start, start + 50, start, 0, small.last().summary());
        FileIndex high = new FileIndex(small.head(), List.of(), GtidSet.EMPTY, last, new byte[50], small.ending());
        FileScanner scanner = new FileScanner(NAME, FileScanner.BlockSink.DISCARD, high);

        for (Draft draft : ModelTransaction.rows(null, new Random(1), 500).events()) {
            scanner.feed(ByteBuffer.wrap(draft.at(scanner.position(), 1, Checksum.CRC32)));
        }

        assertThat(scanner.index().end()).isEqualTo(scanner.position()).isGreaterThan(Position.WRAP + 500);
    }

    private static void assertRefused(String message, Draft... drafts) {
        byte[] file = new ModelFile(NAME, 1, Checksum.CRC32, GtidSet.EMPTY)
                .add(drafts)
                .bytes();
        assertThatThrownBy(() -> scan(file)).isInstanceOf(BinlogFault.class).hasMessageContaining(message);
    }

    private static void assertBlocksDescribe(FileIndex index, ModelFile model) {
        byte[] file = model.bytes();
        int start = 4;
        for (int i = 0; i < index.blockCount(); i++) {
            Block block = index.block(i);
            int end = (int) block.end();
            int event = model.events().floorKey(start);
            long transactionStart = start;
            GtidSet.Builder ended = new GtidSet.Builder();
            for (ModelFile.Placed placed : model.transactions()) {
                if (placed.start() < start && placed.end() > start) {
                    transactionStart = placed.start();
                }
                if (placed.end() > start && placed.end() <= end) {
                    ended.add(placed.transaction().gtid());
                }
            }
            assertThat(List.of(block.start(), block.eventStart(), block.eventEnd(), block.transactionStart()))
                    .containsExactly(
                            (long) start,
                            (long) event,
                            (long) event + model.events().get(event).length,
                            transactionStart);
            assertThat(block.crc()).isEqualTo(Block.crcOf(Arrays.copyOfRange(file, start, end), end - start));
            assertThat(block.summary().gtids()).isEqualTo(ended.build());
            assertThat(List.of(index.blockAt(start), index.blockAt(end - 1))).containsOnly(block);
            start = end;
        }
        assertThat(start).isEqualTo(file.length);
    }

    private static byte[] encoded(FileIndex index) throws IOException {
        return IndexFile.encode(index.sealed());
    }

    private static FileScanner scan(byte[] file, int... splits) throws IOException {
        FileScanner scanner = new FileScanner(NAME, FileScanner.BlockSink.DISCARD);
        int from = 4;
        for (int split : splits) {
            scanner.feed(ByteBuffer.wrap(file, from, split - from));
            from = split;
        }
        scanner.feed(ByteBuffer.wrap(file, from, file.length - from));
        return scanner;
    }
}
