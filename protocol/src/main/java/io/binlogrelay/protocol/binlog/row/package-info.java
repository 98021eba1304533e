/**
 * Finds the rows in a rows event, and the values in a row, by their lengths alone. No value is interpreted, so this needs
 * no schema. Start at {@code RowsReader}.
 */
@NullMarked
package io.binlogrelay.protocol.binlog.row;

import org.jspecify.annotations.NullMarked;
