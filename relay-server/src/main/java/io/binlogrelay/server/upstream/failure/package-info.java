/**
 * Why a session with the source ended, and what follows. {@code SyncFailure} lists the kinds of failure and holds their
 * messages. {@code RetryPolicy} decides between trying again and halting.
 */
@NullMarked
package io.binlogrelay.server.upstream.failure;

import org.jspecify.annotations.NullMarked;
