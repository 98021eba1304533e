package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.protocol.packet.CompressedFrame;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.storage.index.Block;
import java.util.ArrayList;
import java.util.List;

/**
 * Compresses chunks for one dump.
 *
 * @param shares the client ignores the sequence ids inside a frame, so it can take a frame that was made for another
 */
public record ChunkCompressor(Compressor compressor, boolean shares, Counters counters) {
    /** Up to this size, libmysql's copying in {@link #pieceEnd} should take under 0.1 s: it is quadratic, and took 8 s for 20 MB. */
    private static final long LARGE_EVENT_BYTES = 2 << 20;

    /** The frames of one step, which hold the file up to {@code end}. */
    public record Step(List<CompressedFrame> frames, long end) {}

    /**
     * Goes from the offset to the limit, or until the frames are about {@code maxBytes} long, or until it has compressed
     * as much as an event loop has time for. What is compressed now is numbered as if from {@code firstSequence}.
     */
    public Step step(Chunk chunk, long from, long limit, int maxBytes, int firstSequence) {
        List<CompressedFrame> frames = new ArrayList<>();
        int piecesToCompress = compressor == Compressor.ZSTD ? 4 : 1;
        long at = from;
        for (long bytes = 0; at < limit && bytes < maxBytes && piecesToCompress > 0; ) {
            long to = pieceEnd(chunk, at, Math.min(limit, at + Math.max(maxBytes, CompressedPieces.PIECE_BYTES)));
            int fromInChunk = (int) (at - chunk.start);
            int toInChunk = (int) (to - chunk.start);
            CompressedFrame frame = shares ? chunk.compressed().find(compressor, fromInChunk, toInChunk) : null;
            if (frame == null) {
                piecesToCompress--;
                frame = chunk.compress(compressor, at, to, firstSequence + chunk.packetCount(from, at));
                counters.add(Counter.COMPRESSED_BYTES, to - at);
                if (shares) {
                    chunk.compressed().keep(compressor, fromInChunk, toInChunk, frame);
                }
            }
            frames.add(frame);
            bytes += frame.body().length;
            at = to;
        }
        return new Step(frames, at);
    }

    /**
     * libmysql, whose clients share frames, copies all that it has of an event for each further frame. Small frames of a
     * large event would take it minutes, so there a piece is the whole chunk, though that takes some milliseconds.
     */
    private long pieceEnd(Chunk chunk, long from, long limit) {
        Block block = chunk.block;
        if (shares && from < block.eventEnd() && block.eventEnd() - block.eventStart() > LARGE_EVENT_BYTES) {
            return Math.min(limit, block.eventEnd());
        }
        return Math.min(
                limit, from + CompressedPieces.PIECE_BYTES - (from - chunk.start) % CompressedPieces.PIECE_BYTES);
    }
}
