/** What the relay's parts tell each other and the operator: status values, counters and notable events. */
@NullMarked
package io.binlogrelay.server.status;

import org.jspecify.annotations.NullMarked;
