package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.filter.StreamedEvent;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The large edited events that are halfway made. Each holds a block or two and perhaps zstd's working memory, some
 * megabytes, so only the most recent are kept. None belongs to a dump: a stalled client holds up nobody, and if its stream
 * is gone when it reads on, the event is made again up to there. Thread-safe.
 */
final class OpenStreams {
    private static final int MAX_STREAMS = 16;

    private record Open(FilteredPlace event, StreamedEvent stream) {}

    /** Oldest first. */
    private final List<Open> streams = new ArrayList<>();

    /** One that is further back may be awaited there by other dumps, so it is taken only if there is no room for another. */
    synchronized @Nullable StreamedEvent take(FilteredPlace event, long offset) {
        Open nearest = null;
        for (Open open : streams) {
            long at = open.stream().offset();
            if (open.event().equals(event)
                    && at <= offset
                    && (nearest == null || at > nearest.stream().offset())) {
                nearest = open;
            }
        }
        if (nearest == null || (nearest.stream().offset() < offset && streams.size() < MAX_STREAMS)) {
            return null;
        }
        streams.remove(nearest);
        return nearest.stream();
    }

    void keep(FilteredPlace event, StreamedEvent stream) {
        Open oldest;
        synchronized (this) {
            streams.add(new Open(event, stream));
            oldest = streams.size() > MAX_STREAMS ? streams.remove(0) : null;
        }
        if (oldest != null) {
            oldest.stream().close();
        }
    }
}
