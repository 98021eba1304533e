/**
 * File access, narrow enough for a test to replace with a disk that stalls, fills up or loses unsynced writes. {@code
 * Disk} is the interface, and {@code LocalDisk} the real file system.
 */
@NullMarked
package io.binlogrelay.storage.disk;

import org.jspecify.annotations.NullMarked;
