/**
 * Writes the binlog file that reverses a stored transaction. It holds only a piece of the transaction in memory, whatever
 * the size. Start at {@code Undo}.
 */
@NullMarked
package io.binlogrelay.server.undo;

import org.jspecify.annotations.NullMarked;
