/** The client of a dump: who it is and what it asked for ({@link DumpPeer}). */
@NullMarked
package io.binlogrelay.server.downstream.dump.peer;

import org.jspecify.annotations.NullMarked;
