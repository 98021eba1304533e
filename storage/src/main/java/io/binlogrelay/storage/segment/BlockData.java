package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.storage.index.Block;

/**
 * The verified bytes of one block. Nobody may change them.
 *
 * @param bytes from the block's start; valid up to its length
 */
public record BlockData(Block block, byte[] bytes) {
    /** The event that starts at a file offset in this block; of a large one, as much as the block holds. */
    public EventView eventAt(long offset) {
        int at = (int) (offset - block.start());
        long length = new EventView(bytes, at, block.length() - at).length();
        return new EventView(bytes, at, (int) Math.min(length, block.length() - at));
    }
}
