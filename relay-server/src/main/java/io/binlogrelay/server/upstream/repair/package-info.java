/**
 * Fetches damaged files from the source again. {@code RepairScheduler} does so beside the stream, on the repair thread.
 * Only an active file that the stream cannot go on in is fetched by a session of its own, which TrySync plans. In both
 * cases {@code RepairCopy} receives the bytes, and {@code Repairer} acts on the outcome, by the rules in {@code
 * RepairAttempts}.
 */
@NullMarked
package io.binlogrelay.server.upstream.repair;

import org.jspecify.annotations.NullMarked;
