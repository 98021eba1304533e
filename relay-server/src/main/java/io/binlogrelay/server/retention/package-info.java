/** Removes old files by age, size and free disk, and remembers which files consumers still need. */
@NullMarked
package io.binlogrelay.server.retention;

import org.jspecify.annotations.NullMarked;
