package io.binlogrelay.server.archive.format;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileScanner;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.HexFormat;
import java.util.function.LongConsumer;

/** Reads a closed file's object to its end, and checks it as the store would check the file. */
public final class WholeCheck implements FileScanner.BlockSink {
    private final MessageDigest digest = RunningHash.newDigest();
    private final GivingWay givingWay = new GivingWay(System::nanoTime);
    private long earliestMicros = Long.MAX_VALUE;
    private long offset;

    private WholeCheck() {}

    /**
     * Waits for the bucket.
     *
     * @param progress gets the size of each piece read
     * @return the earliest original commit time in the file; the largest number if it has no transaction
     */
    public static long of(ObjectReader object, LongConsumer progress) throws IOException {
        WholeCheck check = new WholeCheck();
        FileScanner scanner = new FileScanner(object.trailer().file(), check);
        try {
            object.stream(0, (bytes, from, length) -> {
                check.givingWay.giveWay();
                check.digest.update(bytes, from, length);
                int magic = (int) Math.min(length, Math.max(0, Position.FIRST_OFFSET - check.offset));
                scanner.feed(ByteBuffer.wrap(bytes, from + magic, length - magic));
                check.offset += length;
                progress.accept(length);
            });
        } catch (BinlogFault e) {
            throw new DamagedObjectException(object.object().key(), "is no sound binlog: " + e.getMessage());
        }
        if (!HexFormat.of()
                .formatHex(check.digest.digest())
                .equals(object.trailer().endHash())) {
            throw new DamagedObjectException(object.object().key(), "does not match its SHA-256");
        }
        return check.earliestMicros;
    }

    @Override
    public void accept(Block block, byte[] bytes) {}

    @Override
    public void onTransaction(long start, TransactionHead head) {
        earliestMicros = Math.min(earliestMicros, head.originalMicros());
    }
}
