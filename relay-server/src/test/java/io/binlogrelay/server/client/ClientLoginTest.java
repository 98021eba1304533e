package io.binlogrelay.server.client;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.netty.channel.embedded.EmbeddedChannel;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class ClientLoginTest {
    /** Error 2003 would send the operator looking at the network. */
    @Test
    void aLackOfMemoryIsNotBlamedOnTheLink() {
        Endpoint source = new Endpoint("127.0.0.1", 3306);
        CompletableFuture<SourceChannel> result = new CompletableFuture<>();
        EmbeddedChannel channel = new EmbeddedChannel(new ClientLogin(null, source, null, null, null, result));

        channel.pipeline().fireExceptionCaught(new OutOfMemoryError("made up by a test"));

        SyncFailure failure = result.handle((opened, cause) -> SyncFailure.ofLogin(source, "repl", cause))
                .getNow(null);
        assertThat(failure.kind()).isEqualTo(SyncFailure.Kind.OUT_OF_MEMORY);
        assertThat(failure.code()).isNotEqualTo(2003);
    }
}
