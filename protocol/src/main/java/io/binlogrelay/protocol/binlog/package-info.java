/**
 * Binlog events. Start at {@code EventView}, which reads one in place. {@code DumpStreamDecoder} takes events out of a
 * dump's packets, {@code TransactionTracker} says where transactions begin and end, and {@code ArtificialEvents} makes
 * those that no file holds.
 */
@NullMarked
package io.binlogrelay.protocol.binlog;

import org.jspecify.annotations.NullMarked;
