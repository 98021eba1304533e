package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Receives the events of one dump from the {@link EventClassifier}. Writer thread only. */
public interface DumpSink {
    /** The source has named a file with a fake Rotate, and the events that follow are of that file. */
    void onFile(Position start) throws IOException;

    /**
     * The file's first event. Unless the dump starts at the file's start, the source has altered it. By default it goes
     * to {@link #onBytes}, in the form in which it is stored.
     */
    default void onDescription(FormatDescription description) throws IOException {
        onBytes(ByteBuffer.wrap(description.asStored()));
    }

    /** The next bytes of any other event of the file. They are valid only during the call. */
    default void onBytes(ByteBuffer bytes) throws IOException {}

    /** @param ackWanted whether the source waits for a semi-sync acknowledgement of this event */
    default void onEventEnd(boolean ackWanted) throws IOException {}

    /** Asked after each {@link #onDescription} and {@link #onEventEnd}: the sink that gets all further calls, {@link #close} included. */
    default DumpSink successor() {
        return this;
    }

    /** @param arrivedNanos when it came off the socket */
    default void onHeartbeat(long arrivedNanos) {}

    /**
     * The source has ended the dump. If the sink is not done after this call, the session fails and is tried again.
     *
     * @param error null if the dump ended with EOF
     */
    default void onEnd(@Nullable ServerError error) throws IOException {}

    /**
     * All bytes that have arrived so far have been passed on.
     *
     * @param arrivedNanos when the latest of them came off the socket
     * @param syncDue time to make them durable, even if the source has not asked
     */
    default void flush(long arrivedNanos, boolean semiSync, boolean syncDue) throws IOException {}

    /** Once this is true, the sink gets no more events. */
    boolean isDone();

    /** Called once, however the dump ended. */
    default void close() throws IOException {}
}
