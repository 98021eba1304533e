package io.binlogrelay.server.downstream.command;

import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.Outcome;
import io.binlogrelay.server.sql.SqlSession;
import io.netty.channel.Channel;
import java.util.OptionalInt;
import java.util.concurrent.CompletionStage;

/**
 * Runs one client's statements on the source. It is made when the client first needs it. Every call comes on the
 * client's event loop, and a command only after the one before has completed. A stage that fails closes the client.
 */
public interface PassThrough {
    /**
     * @param channel takes framed packets, as buffers; compression and TLS happen further down. Write only during
     *     {@link #forward}, and leave auto-read alone. Close it if the source session is lost
     * @param capabilities those agreed with the client, which decide the layout of its commands and of their replies
     */
    record Client(Caller caller, SqlSession sql, Channel channel, int capabilities, int collation) {}

    /**
     * Sends a command, and writes and flushes the answer, if it has one, from {@link Packet#nextSequence()} on. If the
     * source cannot be reached, the answer is an error packet.
     *
     * @param multiStatements whether the client allows them at present
     * @return whether the answer held no error, once all of it is written
     */
    CompletionStage<Boolean> forward(Packet command, boolean multiStatements);

    /** Returns the reply for the client, and writes nothing. */
    CompletionStage<Reply> ask(Outcome.Ask ask);

    /** The client's channel became writable, or ceased to be. */
    void writabilityChanged();

    /** The source session's status flags, which local replies repeat; empty while there is no such session. */
    OptionalInt status();

    /** KILL QUERY for the command under way, whose stage must still complete. */
    void cancel();

    /** The last call: the client has gone, reset its connection or begun a dump. A command may be under way. */
    void close();
}
