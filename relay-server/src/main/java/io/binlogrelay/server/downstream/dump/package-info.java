/**
 * Streams the binlog to clients. {@link DumpService} makes a {@link DumpSession} for each request; start reading there.
 * The subpackage {@code start} decides where a dump begins, {@code peer} describes its client, and {@code
 * chunk} reads and frames the bytes.
 *
 * <p>An event's way: the {@link DumpScheduler} gives a session a turn, its {@link DumpCursor} takes the next
 * chunk, and its {@link DumpWriter} writes that to the socket. Chunks are read, checked
 * and framed once for all sessions, which add only their sequence ids.
 *
 * <p>A session runs on its channel's event loop. Disk reads run on the disk threads, and their results come back to
 * that loop.
 */
@NullMarked
package io.binlogrelay.server.downstream.dump;

import org.jspecify.annotations.NullMarked;
