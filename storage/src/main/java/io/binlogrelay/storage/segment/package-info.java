/**
 * What the store holds, with no paths and no I/O. A {@code Segment} is one binlog file, a {@code Generation} is the
 * files of one source, and a {@code StoreView} is all of them at one instant. {@code SegmentReader} is the way to their
 * bytes.
 *
 * <p>Start at {@link io.binlogrelay.storage.segment.Catalog}, which makes every change; {@code SegmentState} lists the
 * legal ones.
 */
@NullMarked
package io.binlogrelay.storage.segment;

import org.jspecify.annotations.NullMarked;
