package io.binlogrelay.server.client;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.packet.Reply;
import java.util.concurrent.CompletableFuture;

/**
 * A logged-in connection. Any thread may call, and nothing blocks. Commands run in the order given. A future fails
 * only when the connection is lost, which is also what a late, oversized or malformed reply leads to.
 *
 * <p>A server or the network causes only an IOException, a MalformedPacketException, a ServerErrorException or, through
 * TLS, a DecoderException; here and in {@link StreamListener#onClosed}. Any other exception is the relay's own.
 */
public interface SourceConnection extends AutoCloseable {
    Greeting greeting();

    /** A server's error is a {@link Reply.Failed}. Of several results, gives the error if any, or else the first. */
    CompletableFuture<Reply> query(String sql);

    CompletableFuture<Reply> register(long serverId, String host, int port);

    /** Must be the connection's last command. All that arrives afterwards goes to the listener, with no time limit. */
    void dump(DumpRequest request, StreamListener listener);

    /** Back-pressure for a dump. Bytes that were already read may still arrive after {@code false}. */
    void setReading(boolean reading);

    /** A semi-sync acknowledgement. It replaces an earlier one that is still unsent, since it covers that one too. */
    void acknowledge(String file, long offset);

    /** Fails the commands that are still unanswered. Ends with COM_QUIT, unless a dump has taken the connection. */
    @Override
    void close();
}
