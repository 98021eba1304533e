/**
 * Takes a dump from the source's socket to the store.
 *
 * <p>{@code DumpRequester} asks for the dump. {@code DumpReceiver} queues its bytes on the loop and decodes them on the
 * writer. There {@code EventClassifier} tells the events of the source's files from those that the source makes up, and
 * passes them to a {@code DumpSink}. For the streaming dump they end in {@code StoreAppender}, which appends, publishes,
 * syncs and acknowledges.
 */
@NullMarked
package io.binlogrelay.server.upstream.ingest;

import org.jspecify.annotations.NullMarked;
