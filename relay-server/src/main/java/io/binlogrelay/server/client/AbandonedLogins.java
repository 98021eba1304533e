package io.binlogrelay.server.client;

import io.netty.channel.Channel;
import java.time.Duration;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;

/**
 * Keeps the channels of logins that nobody waits for any more, so that they can end properly. MySQL blocks a host that
 * has broken off max_connect_errors logins in a row. One that succeeds sets that count back to zero, so keeping the
 * newest few is enough, however long a server stalls. Thread-safe.
 */
final class AbandonedLogins {
    static final int MAX_KEPT = 8;

    private static final Duration MAX_WAIT = Duration.ofMinutes(1);

    private final Deque<Channel> oldestFirst = new ConcurrentLinkedDeque<>();

    /** Call on the channel's event loop. */
    void keep(Channel channel) {
        assert channel.eventLoop().inEventLoop();
        Runnable giveUp = channel::close;
        Future<?> deadline = channel.eventLoop().schedule(giveUp, MAX_WAIT.toMillis(), TimeUnit.MILLISECONDS);
        oldestFirst.add(channel);
        channel.closeFuture().addListener(closed -> {
            deadline.cancel(false);
            oldestFirst.remove(channel);
        });
        Channel displaced = oldestFirst.size() > MAX_KEPT ? oldestFirst.poll() : null;
        if (displaced != null) {
            displaced.close();
        }
    }
}
