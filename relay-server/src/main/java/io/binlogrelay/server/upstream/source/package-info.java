/** Which server to follow, and what it says of itself. */
@NullMarked
package io.binlogrelay.server.upstream.source;

import org.jspecify.annotations.NullMarked;
