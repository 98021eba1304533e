/** Takes a dump from the source's socket to the store. */
@NullMarked
package io.binlogrelay.server.upstream.ingest;

import org.jspecify.annotations.NullMarked;
