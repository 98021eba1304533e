/** The two threads that all parts of the syncer run on. */
@NullMarked
package io.binlogrelay.server.upstream.threads;

import org.jspecify.annotations.NullMarked;
