/** Fetches damaged files from the source again. */
@NullMarked
package io.binlogrelay.server.upstream.repair;

import org.jspecify.annotations.NullMarked;
