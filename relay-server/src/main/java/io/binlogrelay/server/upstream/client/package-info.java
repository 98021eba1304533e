/** A MySQL client: for the syncer, the command line and pass-through. */
@NullMarked
package io.binlogrelay.server.upstream.client;

import org.jspecify.annotations.NullMarked;
