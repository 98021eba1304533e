/** Finds places in the store by offset, GTID and time, through any {@code SegmentReader}. Start at {@code Lookup}. */
@NullMarked
package io.binlogrelay.storage.lookup;

import org.jspecify.annotations.NullMarked;
