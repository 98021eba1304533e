/** Why a session with the source ended. */
@NullMarked
package io.binlogrelay.server.upstream.failure;

import org.jspecify.annotations.NullMarked;
