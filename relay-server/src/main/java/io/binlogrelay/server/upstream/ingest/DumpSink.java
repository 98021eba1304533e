package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Receives one dump, sorted into what is in the source's files and what is not. Writer thread only. */
public interface DumpSink {
    /** A fake Rotate: what follows is of this file. */
    void onFile(Position start) throws IOException;

    /** The file's first event; altered by the source unless the dump is at the file's start. */
    default void onDescription(FormatDescription description) throws IOException {}

    /** The next bytes of any other event of the file. */
    default void onBytes(ByteBuffer bytes) throws IOException {}

    default void onEventEnd(boolean ackWanted) throws IOException {}

    /** @param arrivedNanos when it came off the socket */
    default void onHeartbeat(long arrivedNanos) {}

    /** The last call with input. A sink that has no result by its end has lost its link. */
    void onEnd(@Nullable ServerError error) throws IOException;

    /**
     * Nothing more is at hand.
     *
     * @param arrivedNanos when the latest bytes came off the socket
     * @param syncDue time to make them durable, even if the source has not asked
     */
    default void flush(long arrivedNanos, boolean semiSync, boolean syncDue) throws IOException {}

    /** Null while the sink wants more. */
    @Nullable
    TrySyncOutcome result();

    /** Called once, however the dump ended. */
    default void close() throws IOException {}
}
