package io.binlogrelay.server.downstream.connection;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.server.sql.Caller;
import io.binlogrelay.server.sql.SqlSession;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.DumpStatus;
import io.netty.channel.Channel;

/** Takes over a connection whose client asks for the binlog. {@code downstream.dump} implements it. */
public interface Dumps {
    /**
     * Called on the channel's event loop. From here on the dump alone writes to the channel, and closes it when done.
     *
     * @param program the client's program_name attribute; may be empty
     */
    Running start(
            Channel channel, Caller caller, ConsumerName name, String program, SqlSession sql, DumpRequest request);

    interface Running {
        /** Any thread. */
        DumpStatus status();

        /** Another dump command on the same connection. Event loop only. */
        void repeat(DumpRequest request);
    }
}
