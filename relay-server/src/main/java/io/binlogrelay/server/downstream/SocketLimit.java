package io.binlogrelay.server.downstream;

import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelInboundHandlerAdapter;
import java.util.concurrent.atomic.AtomicInteger;

/**
 * Stops the port from accepting while too many of its sockets are open. A client past the connection limit needs a
 * descriptor until a client loop has sent it error 1040, so a burst of them could take those that the store needs. They
 * wait in the kernel's queue instead. Accept loop only, but for the count.
 */
final class SocketLimit extends ChannelInboundHandlerAdapter {
    private final int maxSockets;
    private final AtomicInteger open = new AtomicInteger();

    SocketLimit(int maxSockets) {
        this.maxSockets = maxSockets;
    }

    @Override
    public void channelRead(ChannelHandlerContext context, Object accepted) {
        Channel port = context.channel();
        open.incrementAndGet();
        context.fireChannelRead(accepted); // Gives the socket the event loop on which the listener below runs.
        ((Channel) accepted).closeFuture().addListener(closed -> {
            if (open.getAndDecrement() == maxSockets && port.isOpen()) {
                port.eventLoop().execute(() -> acceptIfThereIsRoom(port));
            }
        });
        acceptIfThereIsRoom(port);
    }

    private void acceptIfThereIsRoom(Channel port) {
        port.config().setAutoRead(open.get() < maxSockets);
    }
}
