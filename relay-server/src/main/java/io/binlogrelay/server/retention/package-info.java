/**
 * Removes old files by age, size and free disk, and remembers which files consumers still need. {@code PurgePolicy}
 * decides, also for PURGE BINARY LOGS; {@code RetentionService} acts. {@code ConsumerRegister} knows the consumers.
 */
@NullMarked
package io.binlogrelay.server.retention;

import org.jspecify.annotations.NullMarked;
