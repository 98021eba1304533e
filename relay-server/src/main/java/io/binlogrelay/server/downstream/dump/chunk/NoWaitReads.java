package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader.NoWaitBlocks;
import java.nio.ByteBuffer;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/**
 * The file that one dump has open, to read on its event loop what the operating system has in memory. The bytes then stay
 * in one core's cache from the read to the socket, which saves about a quarter of the processor time. Event loop only; no
 * method waits.
 */
final class NoWaitReads {
    /** Less is a single job for a disk thread, and to open and close the file are two. */
    private static final long MIN_BYTES_LEFT = 4L * Block.MAX_BYTES;

    /** After a try that gave no block, the disk threads read this much before the next. */
    private static final long RETRY_BYTES = 64 << 20;

    private final NoWaitFiles files;

    /** The file of the last try. */
    private @Nullable Segment segment;

    private long retryAt;

    /** Null while no file is open or being opened. Its result is empty if the try has failed. */
    private @Nullable CompletableFuture<Optional<NoWaitBlocks>> opened;

    private boolean usedLately;

    /** Since the file was opened. */
    private boolean hasRead;

    NoWaitReads(NoWaitFiles files) {
        this.files = files;
    }

    /** Whether the file is not open, and to {@link #open} it might help. */
    boolean isWorthOpening(Segment file, FileIndex index, long offset) {
        boolean tried = file.equals(segment) && offset < retryAt;
        return !tried && !isOpen(file) && index.end() - offset >= MIN_BYTES_LEFT && files.hasRoom();
    }

    /** Completes when the try has ended, and never fails. */
    CompletableFuture<?> open(Segment file, FileIndex index, long offset) {
        close();
        segment = file;
        retryAt = offset + RETRY_BYTES;
        usedLately = true;
        hasRead = false;
        opened = files.open(file, index, offset);
        return opened;
    }

    boolean isOpen(Segment file) {
        return file.equals(segment) && blocks() != null;
    }

    /** See {@link NoWaitBlocks#tryRead}. The block is of the file that {@link #isOpen}. A failure closes that. */
    boolean tryRead(Block block, ByteBuffer into) {
        NoWaitBlocks blocks = blocks();
        if (blocks != null && blocks.tryRead(block, into)) {
            usedLately = true;
            hasRead = true;
            return true;
        }
        close();
        // After reads that worked, the kernel may have dropped only a page or two. The next try finds out.
        retryAt = block.end() + (hasRead ? 0 : RETRY_BYTES);
        return false;
    }

    /** Closes a file that was not read since the last call. It may have been purged, and would keep its space. */
    void closeIfUnused() {
        if (!usedLately && blocks() != null) {
            close();
            retryAt = 0;
        }
        usedLately = false;
    }

    void close() {
        if (opened != null) {
            files.close(opened);
            opened = null;
        }
    }

    private @Nullable NoWaitBlocks blocks() {
        return opened == null ? null : opened.getNow(Optional.empty()).orElse(null);
    }
}
