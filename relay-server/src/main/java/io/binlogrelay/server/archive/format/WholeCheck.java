package io.binlogrelay.server.archive.format;

import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
import java.io.IOException;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads a file's objects to their ends, and checks the bytes as the store would check the file. For one thread. */
public final class WholeCheck implements FileScanner.BlockSink {
    private final RunningHash hash = new RunningHash();
    private final GivingWay givingWay = new GivingWay(System::nanoTime);
    private final FileScanner.BlockSink watcher;
    private final FileScanner scanner;
    private long earliestMicros = Long.MAX_VALUE;

    private boolean spoilt;

    /** @param watcher is told of each transaction */
    public WholeCheck(String file, FileScanner.BlockSink watcher) {
        this.watcher = watcher;
        this.scanner = new FileScanner(file, this);
    }

    /**
     * Checks a closed file's object. Waits for the bucket.
     *
     * @param progress gets the size of each piece read
     * @return {@link #earliestMicros}
     */
    public static long of(ObjectReader object, LongConsumer progress) throws IOException {
        WholeCheck check = new WholeCheck(object.trailer().file(), FileScanner.BlockSink.DISCARD);
        check.add(object, progress);
        return check.earliestMicros;
    }

    /** Goes on from {@link #end}, which the object must include. Waits for the bucket. */
    public void add(ObjectReader object, LongConsumer progress) throws IOException {
        boolean matches;
        try {
            matches = hash.feed(object, Long.MAX_VALUE, ObjectReader.NO_THREADS, events -> {
                givingWay.giveWay();
                progress.accept(events.remaining());
                scanner.feed(events);
            });
        } catch (BinlogFault e) {
            spoilt = true;
            throw new DamagedObjectException(object.object().key(), "is no sound binlog: " + e.getMessage());
        }
        if (!matches) {
            spoilt = true;
            throw new DamagedObjectException(object.object().key(), "does not match its SHA-256");
        }
    }

    /** How far the file has been read. */
    public long end() {
        return hash.end();
    }

    /** Whether wrong bytes have been taken in. After any other failure, another object may go on from {@link #end}. */
    public boolean isSpoilt() {
        return spoilt;
    }

    /** Of the bytes so far; null before the file's head. */
    public @Nullable FileIndex index() {
        return scanner.index();
    }

    /** The earliest original commit time so far; the largest number if there has been no transaction. */
    public long earliestMicros() {
        return earliestMicros;
    }

    @Override
    public void accept(Block block, byte[] bytes) {}

    @Override
    public void onTransaction(long start, TransactionHead head) {
        earliestMicros = Math.min(earliestMicros, head.originalMicros());
        watcher.onTransaction(start, head);
    }
}
