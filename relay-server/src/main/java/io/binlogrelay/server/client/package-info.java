/** A MySQL client: for the syncer, the command line and pass-through. */
@NullMarked
package io.binlogrelay.server.client;

import org.jspecify.annotations.NullMarked;
