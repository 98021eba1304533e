package io.binlogrelay.protocol.binlog;

import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * The events of a file, with those of each compressed transaction in the place of its Transaction_payload event. It may
 * hold native memory until it is closed. Not thread-safe.
 */
public final class UnpackedEvents implements EventStream, Closeable {
    private final EventStream outer;
    private @Nullable PayloadEvents inner;

    public UnpackedEvents(EventStream outer) {
        this.outer = outer;
    }

    @Override
    public @Nullable EventView next() throws IOException {
        while (true) {
            EventView event = inner == null ? null : inner.next();
            if (event != null) {
                return event;
            }
            close();
            event = outer.next();
            if (event == null || event.type() != EventType.TRANSACTION_PAYLOAD) {
                return event;
            }
            inner = new PayloadEvents(outer, event);
        }
    }

    @Override
    public InputStream rest() {
        return current().rest();
    }

    /** That of the current event. One from a compressed transaction has none. */
    @Override
    public Checksum checksum() {
        return current().checksum();
    }

    @Override
    public void close() throws IOException {
        PayloadEvents open = inner;
        inner = null;
        if (open != null) {
            open.close();
        }
    }

    private EventStream current() {
        return inner != null ? inner : outer;
    }
}
