package io.binlogrelay.server.sql;

import io.binlogrelay.protocol.packet.Reply;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Supplier;

/** What to do about one command. Accounts without pass_through only ever get {@link Local}. */
public sealed interface Outcome {
    /** One reply per statement, never none; all but the last are sent with "more results". An error is the last. */
    record Local(List<Reply> replies) implements Outcome {
        public static Local of(Reply reply) {
            return new Local(List.of(reply));
        }
    }

    /**
     * Send the client's command, unchanged, on its source session (opening one if need be) and relay the answer. The
     * source session must allow multi-statements only while the client does, because ForwardGuard relies on that.
     *
     * @param onSuccess to run before the client's next command, if the source's answer held no error
     */
    record Forward(Runnable onSuccess) implements Outcome {}

    /**
     * Run a query with a small result on the source, pass its reply or error through {@code answer}, and send the
     * client what that returns. Use the client's source session if it has one. If not, use a connection that is closed
     * afterwards: the client may be about to start a dump, which must not keep a connection to the source.
     *
     * @param answer takes the server_uuid of the server that replied, and the reply
     * @param fallback the reply if the client has no source session and the source cannot be reached. Not for a full
     *     queue or a refused login: the source is then up, and may be ahead of the relay
     */
    record Ask(String query, BiFunction<String, Reply, Reply> answer, Supplier<Reply> fallback) implements Outcome {}
}
