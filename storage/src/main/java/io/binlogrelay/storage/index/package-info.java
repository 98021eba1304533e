/**
 * Checks the bytes of one binlog file and divides them into blocks, the unit of reading, checking and lookup. Start at
 * {@link io.binlogrelay.storage.index.FileScanner}, which builds a {@code FileIndex}.
 */
@NullMarked
package io.binlogrelay.storage.index;

import org.jspecify.annotations.NullMarked;
