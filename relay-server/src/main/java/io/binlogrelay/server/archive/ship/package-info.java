/**
 * Keeps the bucket up with the store, and lets files leave the disk once they are there. Start at {@link
 * io.binlogrelay.server.archive.ship.Archiver}.
 */
@NullMarked
package io.binlogrelay.server.archive.ship;

import org.jspecify.annotations.NullMarked;
