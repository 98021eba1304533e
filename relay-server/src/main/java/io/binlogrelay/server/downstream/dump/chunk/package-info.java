/**
 * Turns blocks of the store into MySQL packets, once for all the dumps that want them. Each dump has a {@link
 * ChunkReader}; start reading there. It takes a {@link Chunk} from {@link TailChunks} if the block was written lately,
 * and otherwise from the {@link ChunkCache}, for which the event loop or a disk thread reads it into a reused {@link
 * Page}.
 */
@NullMarked
package io.binlogrelay.server.downstream.dump.chunk;

import org.jspecify.annotations.NullMarked;
