/**
 * Pass-through: runs on the source the SQL that {@code server.sql} has decided to forward. It is the only way from a
 * client to the source, and it bounds how many connections that takes.
 *
 * <p>Start at {@link ClientProxy}, which serves one client. It gets a {@link SourceSession} from the
 * {@link SourceSessionOpener}, within the limit of {@link ConnectionSlots}. {@link ReplyTracker} finds the end of each
 * reply, and {@link StatementKiller} carries out {@code KILL}.
 */
@NullMarked
package io.binlogrelay.server.proxy;

import org.jspecify.annotations.NullMarked;
