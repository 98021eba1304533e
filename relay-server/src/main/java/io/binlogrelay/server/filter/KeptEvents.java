package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** The bytes of the events that are kept of a compressed transaction, made while they are read. Not thread-safe. */
final class KeptEvents extends InputStream {
    private final PayloadEvents events;
    private final Fates fates;
    private final Visibility visibility;

    /** What is left of the current event; null after the last. */
    private @Nullable InputStream event = InputStream.nullInputStream();

    private int number = -1;
    private long bytesRead;

    /** Takes over the events. */
    KeptEvents(PayloadEvents events, Fates fates, Visibility visibility) {
        this.events = events;
        this.fates = fates;
        this.visibility = visibility;
    }

    long bytesRead() {
        return bytesRead;
    }

    @Override
    public int read(byte[] into, int at, int count) throws IOException {
        for (; event != null; event = nextKept()) {
            int read = count == 0 ? 0 : event.read(into, at, count);
            if (read >= 0) {
                bytesRead += read;
                return read;
            }
        }
        return -1;
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public void close() throws IOException {
        events.close();
    }

    private @Nullable InputStream nextKept() throws IOException {
        for (EventView next = events.next(); next != null; next = events.next()) {
            if (fates.isKept(++number)) {
                return fates.isEdited(number) ? edited(next) : EventBytes.of(events, next, 0);
            }
        }
        return null;
    }

    /**
     * Events in here have no positions, so a BEGIN that names a hidden database can become shorter. That makes sure of
     * room in the frame even if nothing else is left out.
     */
    private InputStream edited(EventView next) {
        return next.type() == EventType.QUERY && Delimiter.of(next, Checksum.NONE) != Delimiter.NONE
                ? new ByteArrayInputStream(ArtificialEvents.bare(next, Checksum.NONE))
                : EventEditor.streamed(events, next, visibility);
    }
}
