package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.DumpStreamDecoder;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Tells the events that a source makes up from those of its files, for a {@link DumpSink}. Writer thread only. */
public final class EventClassifier implements DumpStreamDecoder.Listener {
    private static final int MAX_HELD_BYTES = 4096;

    private final DumpSink sink;

    /** Of fake Rotates. The first has none, as the relay declared; later ones follow the file before. */
    private Checksum checksum = Checksum.NONE;

    private boolean described;
    private boolean named;

    /** An event that is gathered whole; null while a file's event passes through. */
    private @Nullable ByteBuffer held;

    private long arrivedNanos;

    EventClassifier(DumpSink sink) {
        this.sink = sink;
    }

    void arrivedAt(long nanos) {
        arrivedNanos = nanos;
    }

    @Override
    public void onEventStart(EventView header) {
        int type = header.type();
        boolean whole = EventType.isHeartbeat(type)
                || (type == EventType.ROTATE && header.artificial())
                || (type == EventType.FORMAT_DESCRIPTION && named && !described);
        if (whole && header.length() > MAX_HELD_BYTES) {
            throw new MalformedBinlogException("an event of type " + type + " claims " + header.length() + " bytes");
        }
        if (!named && !whole) {
            throw new MalformedBinlogException("the dump does not start by naming a file");
        }
        held = whole ? ByteBuffer.allocate((int) header.length()) : null;
    }

    @Override
    public void onEventBytes(ByteBuffer bytes) throws IOException {
        if (held != null) {
            held.put(bytes);
        } else if (sink.result() == null) {
            sink.onBytes(bytes);
        }
    }

    @Override
    public void onEventEnd(boolean ackWanted) throws IOException {
        if (sink.result() != null) {
            return;
        }
        if (held == null) {
            sink.onEventEnd(ackWanted);
            return;
        }
        byte[] bytes = held.array();
        EventView event = EventView.of(bytes);
        if (event.type() == EventType.FORMAT_DESCRIPTION) {
            FormatDescription description = new FormatDescription(bytes);
            checksum = description.checksum();
            described = true;
            sink.onDescription(description);
        } else if (event.type() != EventType.ROTATE) {
            sink.onHeartbeat(arrivedNanos);
        } else if (checksum.matches(bytes)) {
            named = true;
            described = false;
            sink.onFile(event.rotateTarget(checksum));
        } else {
            throw new MalformedBinlogException("a Rotate event fails its checksum");
        }
    }

    @Override
    public void onEnd(@Nullable ServerError error) throws IOException {
        if (sink.result() == null) {
            sink.onEnd(error);
        }
        if (sink.result() == null) {
            throw error == null ? SyncFailure.linkLost("the source ended the dump") : SyncFailure.ofServer(error);
        }
    }

    /** Whether the error says that the source cannot serve what was asked, as opposed to "not now". */
    public static boolean isRefusal(@Nullable ServerError error) {
        return error != null
                && error.code() == ServerError.FATAL_BINLOG_ERROR
                && !error.message().contains("with the same server_uuid");
    }
}
