/**
 * The summary of tables: for each span of a binlog file, which tables changed and how much. It is a cache, which
 * whoever reads beyond its end extends. Start at {@code FileWalk}.
 */
@NullMarked
package io.binlogrelay.server.summary;

import org.jspecify.annotations.NullMarked;
