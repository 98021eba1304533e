/**
 * Keeps the store a mirror of the source.
 *
 * <p>The {@link io.binlogrelay.server.upstream.Syncer} runs one {@code SyncSession} at a time. An attempt finds the source
 * ({@code SourceSelector}, {@code SourceProbe}), has the {@code TrySync} choose a dump, and passes that dump through a
 * {@code DumpReceiver} to a {@code DumpSink}. Two threads share the work: the <em>loop</em> owns sockets, timers and the
 * syncer's state; the <em>writer</em> owns the store's writer and runs the planner and the sinks.
 */
@NullMarked
package io.binlogrelay.server.upstream;

import org.jspecify.annotations.NullMarked;
