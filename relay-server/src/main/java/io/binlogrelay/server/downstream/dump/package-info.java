/**
 * Serves binlog dumps. A session is a cursor over the store that its channel's writability pulls forward. Sessions share
 * chunks, which are read, checked and framed once, and add only their sequence ids.
 *
 * <p>All of a session runs on its channel's event loop, but for disk reads, whose results come back to that loop.
 */
@NullMarked
package io.binlogrelay.server.downstream.dump;

import org.jspecify.annotations.NullMarked;
