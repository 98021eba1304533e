/** Reads archived files for the store. Start at {@link io.binlogrelay.server.archive.read.ArchiveReader}. */
@NullMarked
package io.binlogrelay.server.archive.read;

import org.jspecify.annotations.NullMarked;
