package io.binlogrelay.it.bench;

import static java.nio.ByteOrder.LITTLE_ENDIAN;
import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.it.fixture.Unchecked;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.zip.CRC32;

/**
 * Writes a log far faster than mysqld commits one: it repeats the transactions of a sample that mysqld wrote, with the
 * GTIDs, offsets and checksums that they would have had in their new places.
 *
 * <pre>
 * event          time 4 | type 1 | server id 4 | size 4 | end offset 4 | flags 2 | body | CRC 4
 * Gtid body      flags 1 | uuid 16 | number 8 | clock type 1 | last committed 8 | sequence number 8 | ...
 * Previous_gtids uuids 8 | uuid 16 | intervals 8 | first 8 | end 8
 * </pre>
 */
final class History {
    /** Nearly a block of the relay's index, so that each block ends a transaction, as those of small ones do. */
    static final int FILLER_BYTES = 255 * 1024;

    private static final byte[] MAGIC = {(byte) 0xfe, 'b', 'i', 'n'};
    private static final int SIZE_AT = 9;
    private static final int END_AT = 13;
    private static final int BODY_AT = 19;
    private static final int UUID_AT = BODY_AT + 1;
    private static final int NUMBER_AT = UUID_AT + 16;
    private static final int CLOCK_AT = NUMBER_AT + 9;
    private static final int CRC_BYTES = 4;
    private static final int BUFFER_BYTES = 1 << 20;

    /** Of a rows event that holds one value of zeros, all that follows is zero, up to the checksum. */
    private static final int FILLER_HEAD_BYTES = 128;

    /** @param sizeBytes fillers follow the transactions until the file has about this size; 0 for none */
    record Contents(int transactions, long sizeBytes) {}

    private final byte[] description;
    private final byte[] noPreviousGtids;
    private final byte[] rotate;
    private final List<Transaction> sample;
    private final Transaction filler;

    /** @param sampleFile a server's first file, closed by a Rotate. Its last transaction is the filler, a row of zeros */
    History(Path sampleFile) {
        List<Event> events = BinlogFile.events(sampleFile);
        description = events.get(0).bytes();
        noPreviousGtids = events.get(1).bytes();
        rotate = events.get(events.size() - 1).bytes();
        List<Transaction> transactions = Transaction.split(events);
        sample = transactions.subList(0, transactions.size() - 1);
        filler = transactions.get(sample.size());
    }

    /** Of a log's first files. */
    static List<Position> starts(int files) {
        return IntStream.rangeClosed(1, files)
                .mapToObj(number -> Position.startOf(name(number)))
                .toList();
    }

    /** Replaces the log in the data folder of a stopped mysqld. */
    void write(Path folder, List<Contents> files) {
        IntStream.range(0, files.size()).parallel().forEach(i -> {
            long before = files.stream().limit(i).mapToLong(this::gtidsIn).sum();
            Unchecked.run(() -> writeFile(folder, i + 1, files.get(i), before));
        });
        List<String> index =
                starts(files.size()).stream().map(start -> "./" + start.file()).toList();
        Unchecked.run(() -> Files.write(folder.resolve("binlog.index"), index));
    }

    static String name(int number) {
        return "binlog.%06d".formatted(number);
    }

    private long gtidsIn(Contents file) {
        long room = file.sizeBytes() - file.transactions() * bytesOf(sample.get(0));
        return file.transactions() + Math.max(0, room / bytesOf(filler));
    }

    private static long bytesOf(Transaction transaction) {
        return transaction.end().offset() - transaction.start().offset();
    }

    private void writeFile(Path folder, int number, Contents contents, long before) throws IOException {
        Path path = folder.resolve(name(number));
        Files.write(path, MAGIC);
        try (FileChannel file = FileChannel.open(path, StandardOpenOption.WRITE)) {
            Output out = new Output(file.position(MAGIC.length));
            out.add(description);
            out.add(before == 0 ? noPreviousGtids : previousGtids(before));
            for (long i = 0, count = gtidsIn(contents); i < count; i++) {
                Transaction model =
                        i < contents.transactions() ? sample.get((int) ((before + i) % sample.size())) : filler;
                List<Event> events = model.events();
                out.add(numbered(events.get(0), before + i + 1, i + 1));
                for (int k = 1; k < events.size(); k++) {
                    out.add(events.get(k).bytes());
                }
            }
            out.add(rotateTo(name(number + 1)));
            out.flush();
            // Otherwise the kernel writes the pages back during a measurement.
            file.force(false);
        }
    }

    private static byte[] numbered(Event gtid, long number, long numberInFile) {
        return ByteBuffer.wrap(gtid.bytes().clone())
                .order(LITTLE_ENDIAN)
                .putLong(NUMBER_AT, number)
                .putLong(CLOCK_AT, numberInFile - 1)
                .putLong(CLOCK_AT + Long.BYTES, numberInFile)
                .array();
    }

    private byte[] previousGtids(long last) {
        byte[] uuid = Arrays.copyOfRange(sample.get(0).events().get(0).bytes(), UUID_AT, NUMBER_AT);
        return withBody(noPreviousGtids, uuid.length + 4 * Long.BYTES)
                .putLong(1)
                .put(uuid)
                .putLong(1)
                .putLong(1)
                .putLong(last + 1)
                .array();
    }

    private byte[] rotateTo(String next) {
        return withBody(rotate, Long.BYTES + next.length())
                .putLong(MAGIC.length)
                .put(next.getBytes(US_ASCII))
                .array();
    }

    private static ByteBuffer withBody(byte[] model, int bodyBytes) {
        return ByteBuffer.allocate(BODY_AT + bodyBytes + CRC_BYTES)
                .order(LITTLE_ENDIAN)
                .put(model, 0, BODY_AT);
    }

    /** Gives each event its size, end offset and checksum. The zeros of a filler become a hole in the file. */
    private static final class Output {
        private final FileChannel file;
        private final ByteBuffer buffer = ByteBuffer.allocate(BUFFER_BYTES).order(LITTLE_ENDIAN);
        private final CRC32 crc = new CRC32();
        private int end = MAGIC.length;

        Output(FileChannel file) {
            this.file = file;
        }

        void add(byte[] event) throws IOException {
            if (buffer.remaining() < event.length) {
                flush();
            }
            int at = buffer.position();
            end += event.length;
            buffer.put(event, 0, event.length - CRC_BYTES);
            buffer.putInt(at + SIZE_AT, event.length).putInt(at + END_AT, end);
            crc.reset();
            crc.update(buffer.array(), at, event.length - CRC_BYTES);
            if (event.length > FILLER_BYTES) {
                buffer.position(at + FILLER_HEAD_BYTES);
                flush();
                file.position(end - CRC_BYTES);
            }
            buffer.putInt((int) crc.getValue());
        }

        void flush() throws IOException {
            buffer.flip();
            while (buffer.hasRemaining()) {
                file.write(buffer);
            }
            buffer.clear();
        }
    }
}
