/**
 * The client of a dump: who it is and what it asked for ({@link DumpPeer}), and every reason that it can be given for
 * not being served ({@link Refusal}).
 */
@NullMarked
package io.binlogrelay.server.downstream.dump.peer;

import org.jspecify.annotations.NullMarked;
