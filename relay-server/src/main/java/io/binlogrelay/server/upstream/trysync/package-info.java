/** Where to resume, and the proof that the source continues the store. */
@NullMarked
package io.binlogrelay.server.upstream.trysync;

import org.jspecify.annotations.NullMarked;
