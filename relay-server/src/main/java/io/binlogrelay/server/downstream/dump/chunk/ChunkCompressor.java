package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.protocol.packet.CompressedFrame;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Compresses chunks for one dump.
 *
 * @param shares the client ignores the sequence ids inside a frame, so it can take a frame that was made for another
 */
public record ChunkCompressor(Compressor compressor, boolean shares, Counters counters) {
    /**
     * Where a step from the offset should end: at the limit, once the frames may be about {@code maxBytes} long, or after
     * as many pieces as can be compressed in a fraction of a millisecond. Of an event that is larger than a block, all that is in the chunk is one piece.
     */
    public long stepEnd(Chunk chunk, long from, long limit, int maxBytes) {
        int piecesToCompress = compressor == Compressor.ZSTD ? 4 : 1;
        long at = from;
        for (long bytes = 0; at < limit && bytes < maxBytes && piecesToCompress > 0; ) {
            long to = pieceEnd(chunk, at, Math.min(limit, at + Math.max(maxBytes, CompressedPieces.PIECE_BYTES)));
            CompressedFrame frame = known(chunk, at, to);
            if (frame == null) {
                piecesToCompress--;
            }
            bytes += frame == null ? to - at : frame.body().length;
            at = to;
        }
        return at;
    }

    /** The packets of the file range. Those that are compressed now are numbered as if from {@code firstSequence}. */
    public List<CompressedFrame> frames(Chunk chunk, long from, long limit, int firstSequence) {
        List<CompressedFrame> frames = new ArrayList<>();
        for (long at = from; at < limit; ) {
            long to = pieceEnd(chunk, at, limit);
            CompressedFrame frame = known(chunk, at, to);
            if (frame == null) {
                int sequence = firstSequence + chunk.packetCount(from, at);
                frame = chunk.compress(compressor, at, to, sequence);
                counters.add(Counter.COMPRESSED_BYTES, to - at);
                if (shares) {
                    chunk.compressed().keep(compressor, (int) (at - chunk.start), (int) (to - chunk.start), frame);
                }
            }
            frames.add(frame);
            at = to;
        }
        return frames;
    }

    private @Nullable CompressedFrame known(Chunk chunk, long from, long to) {
        return shares
                ? chunk.compressed().find(compressor, (int) (from - chunk.start), (int) (to - chunk.start))
                : null;
    }

    private static long pieceEnd(Chunk chunk, long from, long limit) {
        if (from < chunk.largeEventEnd()) {
            // libmysql copies all that it has of an event for each further frame, so small frames would take it
            // minutes.
            return Math.min(limit, chunk.largeEventEnd());
        }
        return Math.min(
                limit, from + CompressedPieces.PIECE_BYTES - (from - chunk.start) % CompressedPieces.PIECE_BYTES);
    }
}
