/**
 * The values and interfaces through which the relay's parts see each other and report to the operator. Start at {@code
 * SyncerStatus} for the source's side, and {@code SessionStatus} for the clients'.
 */
@NullMarked
package io.binlogrelay.server.status;

import org.jspecify.annotations.NullMarked;
