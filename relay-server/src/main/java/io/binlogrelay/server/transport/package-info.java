/** What every socket shares: event loops, channel types and TLS key files. */
@NullMarked
package io.binlogrelay.server.transport;

import org.jspecify.annotations.NullMarked;
