/**
 * Feeds the dumps of accounts with a table filter. {@code FilteredBlocks} has each block filtered once for all of them,
 * off the event loops, and each dump takes its blocks through a {@code FilteredReader}.
 */
@NullMarked
package io.binlogrelay.server.downstream.dump.filtered;

import org.jspecify.annotations.NullMarked;
