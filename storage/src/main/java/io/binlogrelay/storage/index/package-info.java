/** Checks the bytes of one binlog file and divides them into blocks, the unit of reading, checking and lookup. */
@NullMarked
package io.binlogrelay.storage.index;

import org.jspecify.annotations.NullMarked;
