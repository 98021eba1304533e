package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.protocol.packet.CompressedFrame;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.storage.index.Block;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReferenceArray;
import org.jspecify.annotations.Nullable;

/**
 * The frames into which dumps have compressed one chunk, for other dumps to send as well. Outside large events, a frame
 * ends at the latest at the next multiple of {@link #PIECE_BYTES} from the chunk's start, so dumps that began in
 * different places soon want the same ones. For each piece and algorithm, the frame made last is kept. Thread-safe.
 */
final class CompressedPieces {
    /** As much as MySQL compresses at a time, and little enough to compress on an event loop. */
    static final int PIECE_BYTES = 16 * 1024;

    private static final int PIECES = Block.MAX_BYTES / PIECE_BYTES;
    private static final int ALGORITHMS = Compressor.values().length;

    private record Kept(int from, int to, CompressedFrame frame) {}

    private final AtomicReferenceArray<Kept> kept = new AtomicReferenceArray<>(PIECES * ALGORITHMS);
    private final AtomicInteger bytes = new AtomicInteger();

    /** Offsets count from the chunk's start. */
    @Nullable
    CompressedFrame find(Compressor compressor, int from, int to) {
        Kept known = kept.get(cell(compressor, from));
        return known != null && known.from() == from && known.to() == to ? known.frame() : null;
    }

    void keep(Compressor compressor, int from, int to, CompressedFrame frame) {
        Kept replaced = kept.getAndSet(cell(compressor, from), new Kept(from, to, frame));
        bytes.addAndGet(
                frame.body().length - (replaced == null ? 0 : replaced.frame().body().length));
    }

    int bytes() {
        return bytes.get();
    }

    private static int cell(Compressor compressor, int from) {
        return (compressor == Compressor.ZLIB ? 0 : PIECES) + from / PIECE_BYTES;
    }
}
