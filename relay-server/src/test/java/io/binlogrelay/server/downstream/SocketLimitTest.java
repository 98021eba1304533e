package io.binlogrelay.server.downstream;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import java.util.List;
import org.junit.jupiter.api.Test;

class SocketLimitTest {
    @Test
    void thePortAcceptsAgainOnceItIsBelowTheLimit() {
        EmbeddedChannel port = new EmbeddedChannel(new SocketLimit(2));
        List<EmbeddedChannel> sockets = List.of(new EmbeddedChannel(), new EmbeddedChannel(), new EmbeddedChannel());
        port.writeInbound(sockets.get(0));
        assertThat(port.config().isAutoRead()).isTrue();

        port.writeInbound(sockets.get(1), sockets.get(2)); // A batch can pass the limit.
        sockets.get(0).close();
        port.runPendingTasks();
        assertThat(port.config().isAutoRead()).isFalse();

        sockets.get(1).close();
        port.runPendingTasks();
        assertThat(port.config().isAutoRead()).isTrue();
    }
}
