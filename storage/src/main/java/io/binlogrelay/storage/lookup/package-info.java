/** Finds places in the store by offset, GTID and time. */
@NullMarked
package io.binlogrelay.storage.lookup;

import org.jspecify.annotations.NullMarked;
