package io.binlogrelay.server.http;

import io.netty.channel.Channel;
import java.util.ArrayList;
import java.util.Collections;
import java.util.IdentityHashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;

/**
 * Keeps the open connections within the {@link HttpLimits}, by closing the oldest. If new ones were refused instead,
 * stuck clients could lock out a health check and take a sound relay out of service. HTTP event loop only.
 */
final class HttpConnections {
    private static final byte[] NO_BODY = {};

    private final HttpLimits limits;
    /** Oldest first, each with the body that it is being sent. */
    private final Map<Channel, byte[]> open = new LinkedHashMap<>();

    HttpConnections(HttpLimits limits) {
        this.limits = limits;
    }

    void opened(Channel channel) {
        assert channel.eventLoop().inEventLoop();
        open.put(channel, NO_BODY);
        channel.closeFuture().addListener(closed -> open.remove(channel));
        if (open.size() > limits.maxConnections()) {
            drop(open.keySet().iterator().next());
        }
    }

    /** Closes other connections until the bodies being sent fit the limit. This body is sent however large it is. */
    void sending(Channel channel, byte[] body) {
        assert channel.eventLoop().inEventLoop();
        open.replace(channel, body);
        Set<byte[]> bodies = Collections.newSetFromMap(new IdentityHashMap<>());
        bodies.add(body);
        bodies.add(NO_BODY);
        long heldBytes = body.length;
        List<Channel> newestFirst = new ArrayList<>(open.keySet());
        Collections.reverse(newestFirst);
        for (Channel other : newestFirst) {
            byte[] held = open.getOrDefault(other, NO_BODY);
            if (bodies.contains(held)) {
                continue;
            }
            if (heldBytes + held.length > limits.maxHeldBytes()) {
                drop(other);
            } else {
                bodies.add(held);
                heldBytes += held.length;
            }
        }
    }

    private void drop(Channel channel) {
        open.remove(channel);
        channel.close();
    }
}
