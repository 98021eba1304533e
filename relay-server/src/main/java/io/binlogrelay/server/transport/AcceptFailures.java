package io.binlogrelay.server.transport;

import io.binlogrelay.server.reason.Reason;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Says why a port cannot accept a connection, where Netty would log a stack trace. */
public final class AcceptFailures extends ChannelInboundHandlerAdapter {
    private static final Logger LOG = LoggerFactory.getLogger(AcceptFailures.class);

    private final String key;

    private AcceptFailures(String key) {
        this.key = key;
    }

    /** Call once the port is bound. Netty's own handler, which pauses the port for a second, then comes first. */
    public static void logFor(Channel port, String configKey) {
        port.pipeline().addLast(new AcceptFailures(configKey));
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        LOG.warn("Cannot accept a connection on {}: {}", key, Reason.of(cause));
    }
}
