package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.DumpStreamDecoder;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Tells the events that a source makes up, which are fake Rotates and heartbeats, from those that are in its files, and
 * passes each to the matching method of a {@link DumpSink}. Writer thread only.
 */
final class EventClassifier implements DumpStreamDecoder.Listener {
    private static final int MAX_HELD_BYTES = 4096;

    private DumpSink sink;

    /**
     * Whether fake Rotates carry a checksum. The first has none, because the relay declared NONE. Each later one is like
     * the events of the file before it.
     */
    private Checksum checksum = Checksum.NONE;

    /** The file that the source last named; null before the first fake Rotate. */
    private @Nullable String file;

    private boolean descriptionDue;

    /** An event that is gathered whole before it is passed on; null while any other event passes through in pieces. */
    private @Nullable ByteBuffer held;

    private long arrivedNanos;

    EventClassifier(DumpSink sink) {
        this.sink = sink;
    }

    /** The sink that gets the events now; see {@link DumpSink#successor}. */
    DumpSink sink() {
        return sink;
    }

    void arrivedAt(long nanos) {
        arrivedNanos = nanos;
    }

    @Override
    public void onEventStart(EventView header) {
        int type = header.type();
        boolean whole = EventType.isHeartbeat(type)
                || (type == EventType.ROTATE && header.artificial())
                || (type == EventType.FORMAT_DESCRIPTION && descriptionDue);
        if (whole && header.length() > MAX_HELD_BYTES) {
            throw new MalformedBinlogException("an event of type " + type + " claims " + header.length() + " bytes");
        }
        if (file == null && !whole) {
            throw new MalformedBinlogException("the dump does not start by naming a file");
        }
        held = whole ? ByteBuffer.allocate((int) header.length()) : null;
    }

    @Override
    public void onEventBytes(ByteBuffer bytes) throws IOException {
        if (held != null) {
            held.put(bytes);
        } else if (!sink.isDone()) {
            sink.onBytes(bytes);
        }
    }

    @Override
    public void onEventEnd(boolean ackWanted) throws IOException {
        if (sink.isDone()) {
            return;
        }
        if (held == null) {
            sink.onEventEnd(ackWanted);
            sink = sink.successor();
            return;
        }
        byte[] bytes = held.array();
        EventView event = EventView.of(bytes);
        if (event.type() == EventType.FORMAT_DESCRIPTION) {
            FormatDescription description = new FormatDescription(bytes);
            checksum = description.checksum();
            descriptionDue = false;
            sink.onDescription(description);
            sink = sink.successor();
        } else if (event.type() != EventType.ROTATE) {
            sink.onHeartbeat(arrivedNanos);
        } else if (checksum.matches(bytes)) {
            onFakeRotate(event.rotateTarget(checksum));
        } else {
            throw new MalformedBinlogException("a Rotate event fails its checksum");
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) throws IOException {
        if (!sink.isDone()) {
            sink.onEnd(error);
        }
        if (sink.isDone()) {
            return;
        }
        if (error == null) {
            throw SyncFailure.linkLost("the source ended the dump");
        }
        throw DumpError.isUnreadable(error) ? SyncFailure.unreadable(error) : SyncFailure.ofServer(error);
    }

    private void onFakeRotate(Position target) throws IOException {
        // An old-style heartbeat holds 32 bits of the offset. Past 4 GiB a parent relay sends a Rotate in its place.
        boolean standsInForHeartbeat = target.file().equals(file) && target.offset() >= Position.WRAP;
        if (!standsInForHeartbeat) {
            file = target.file();
            descriptionDue = true;
            sink.onFile(target);
        }
    }
}
