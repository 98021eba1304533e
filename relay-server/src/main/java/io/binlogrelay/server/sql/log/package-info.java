/** The store, in the terms that SQL uses: served file names, sizes and described events. Start at {@code Binlogs}. */
@NullMarked
package io.binlogrelay.server.sql.log;

import org.jspecify.annotations.NullMarked;
