/**
 * Removes old files by age, size and free disk, and remembers which files consumers still need. {@code PurgePolicy}
 * decides, also for PURGE BINARY LOGS; {@code RetentionService} acts.
 */
@NullMarked
package io.binlogrelay.server.retention;

import org.jspecify.annotations.NullMarked;
