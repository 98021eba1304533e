package io.binlogrelay.server.http;

import io.binlogrelay.server.limits.ClientLimits;
import java.time.Duration;

/**
 * What HTTP clients may cost.
 *
 * @param maxHeldBytes of bodies that are still being sent
 * @param requestTimeout from connecting until the request's head has arrived
 * @param replyTimeout from then until the reply has been taken
 */
record HttpLimits(int maxConnections, long maxHeldBytes, Duration requestTimeout, Duration replyTimeout) {
    static final HttpLimits DEFAULT =
            new HttpLimits(ClientLimits.MAX_HTTP_CONNECTIONS, 32 << 20, Duration.ofSeconds(10), Duration.ofSeconds(30));

    HttpLimits withMaxConnections(int count) {
        return new HttpLimits(count, maxHeldBytes, requestTimeout, replyTimeout);
    }
}
