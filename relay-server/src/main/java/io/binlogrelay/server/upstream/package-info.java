/**
 * The syncer, which keeps the store a mirror of the source. Start at {@link io.binlogrelay.server.upstream.Syncer}: it
 * runs one {@code SyncSession} at a time, and each session goes through these packages in turn.
 *
 * <ol>
 *   <li>{@code source} chooses the server, failover candidates included, and asks it about itself.
 *   <li>{@code trysync} decides which dump to ask for, and proves that the dump continues the store.
 *   <li>{@code ingest} takes the dump from the socket to the store.
 *   <li>{@code repair} fetches damaged files again, beside the stream.
 *   <li>{@code failure} says why the session ended, and whether another may follow.
 * </ol>
 *
 * <p>Two threads share the work, the loop and the writer; see {@code SyncerThreads}. {@code SyncerWiring} puts the
 * parts together.
 */
@NullMarked
package io.binlogrelay.server.upstream;

import org.jspecify.annotations.NullMarked;
