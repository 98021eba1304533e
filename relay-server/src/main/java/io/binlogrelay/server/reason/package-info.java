/** Failures in words for an operator or a client, whichever library threw them. Start at {@link Reason}. */
@NullMarked
package io.binlogrelay.server.reason;

import org.jspecify.annotations.NullMarked;
