/**
 * Decides where a dump starts and what is sent first, or why the request has to wait or is refused. The result is a
 * {@link StartDecision}, and {@link Refusal} has every reason not to serve a client. Nothing here writes a packet, and
 * docs/guarantees.md lists the answers.
 *
 * <ul>
 *   <li>{@link AheadOfRelay}: the request lies beyond the relay's end. This is checked first
 *   <li>{@link GtidStart}: a request by GTID set. {@link SkippedAnonymous} finds what that would miss
 *   <li>{@link PositionStart}: a request by file and position. It asks {@link FileNameResolver} which file the name
 *       means, {@link OffsetReadings} which offset the 32 bits mean, and {@link TransactionAligner} how to answer a
 *       start inside a transaction
 *   <li>{@link GenerationCrossing}: where a dump goes on after a failover
 * </ul>
 *
 * The rules are static functions that return a value. The instance methods read what those need from the store, so they
 * run on the disk threads.
 */
@NullMarked
package io.binlogrelay.server.downstream.dump.start;

import org.jspecify.annotations.NullMarked;
