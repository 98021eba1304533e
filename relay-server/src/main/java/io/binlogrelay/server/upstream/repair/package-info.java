/**
 * Fetches damaged files from the source again. {@code RepairScheduler} finds the closed files that need it and fetches
 * them beside the stream. The active file is fetched by a session of its own, which TrySync plans. In both cases {@code
 * RepairCopy} receives the bytes.
 */
@NullMarked
package io.binlogrelay.server.upstream.repair;

import org.jspecify.annotations.NullMarked;
