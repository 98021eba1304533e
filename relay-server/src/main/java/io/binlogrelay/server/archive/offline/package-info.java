/**
 * The archive for commands, which need no relay and never write to the bucket. Start at {@link
 * io.binlogrelay.server.archive.offline.OfflineStore} and {@link io.binlogrelay.server.archive.offline.ArchiveVerifier}.
 */
@NullMarked
package io.binlogrelay.server.archive.offline;

import org.jspecify.annotations.NullMarked;
