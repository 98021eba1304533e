package io.binlogrelay.server.http;

import io.netty.channel.Channel;
import io.netty.channel.ChannelFutureListener;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.SimpleChannelInboundHandler;
import io.netty.channel.socket.ChannelInputShutdownEvent;
import io.netty.handler.codec.http.HttpChunkedInput;
import io.netty.handler.codec.http.HttpDecoderConfig;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpObject;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpRequestDecoder;
import io.netty.handler.codec.http.HttpResponseEncoder;
import io.netty.handler.stream.ChunkedStream;
import io.netty.handler.stream.ChunkedWriteHandler;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.Future;
import java.util.concurrent.TimeUnit;
import javax.net.ssl.SSLException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One connection: one request, one answer, then it closes. Whatever else the client sends is read and dropped. */
final class HttpRequestHandler extends SimpleChannelInboundHandler<HttpObject> {
    static final int MAX_LINE_BYTES = 4096;
    /** Browsers send every cookie of the host, whichever port set it. */
    static final int MAX_HEADER_BYTES = 32_768;

    /** A reload may try the source's logins, and wait for a stream. */
    private static final Duration COMMAND_TIMEOUT = Duration.ofMinutes(2);

    private static final int CHUNK_BYTES = 32_768;
    private static final Logger LOG = LoggerFactory.getLogger(HttpRequestHandler.class);

    private final Channel channel;
    private final Routes routes;
    private final HttpConnections connections;
    private final HttpLimits limits;
    private Future<?> deadline;
    private boolean asked;

    private HttpRequestHandler(Channel channel, Routes routes, HttpConnections connections, HttpLimits limits) {
        this.channel = channel;
        this.routes = routes;
        this.connections = connections;
        this.limits = limits;
        this.deadline = closeAfter(limits.requestTimeout());
    }

    static void begin(Channel channel, Routes routes, HttpConnections connections, HttpLimits limits) {
        connections.opened(channel);
        channel.pipeline()
                .addLast(
                        new HttpRequestDecoder(new HttpDecoderConfig()
                                .setMaxInitialLineLength(MAX_LINE_BYTES)
                                .setMaxHeaderSize(MAX_HEADER_BYTES)),
                        new HttpResponseEncoder(),
                        new ChunkedWriteHandler(),
                        new HttpRequestHandler(channel, routes, connections, limits));
    }

    @Override
    protected void channelRead0(ChannelHandlerContext context, HttpObject message) {
        if (!asked && message instanceof HttpRequest request) {
            asked = true;
            deadline.cancel(false);
            deadline = closeAfter(Routes.isCommand(request) ? COMMAND_TIMEOUT : limits.replyTimeout());
            boolean headOnly = request.method().equals(HttpMethod.HEAD);
            routes.answer(request, channel).thenAcceptAsync(reply -> send(reply, headOnly), channel.eventLoop());
        }
    }

    /** A client may shut its side once it has asked, as {@code printf | nc} does. */
    @Override
    public void userEventTriggered(ChannelHandlerContext context, Object event) {
        if (event instanceof ChannelInputShutdownEvent && !asked) {
            channel.close();
        }
    }

    @Override
    public void channelInactive(ChannelHandlerContext context) {
        deadline.cancel(false);
    }

    @Override
    public void exceptionCaught(ChannelHandlerContext context, Throwable cause) {
        // Load balancers end each check with a reset, and a browser ends a handshake over a certificate that it doubts.
        if (!(cause instanceof IOException) && !(cause.getCause() instanceof SSLException)) {
            LOG.error("Closing the HTTP connection from {} after an internal error", channel.remoteAddress(), cause);
        }
        channel.close();
    }

    /** In chunks, so that a client that does not read holds no copy of the body. */
    private void send(HttpReply reply, boolean headOnly) {
        if (!channel.isActive()) {
            return;
        }
        byte[] body = headOnly ? new byte[0] : reply.body();
        connections.sending(channel, body);
        channel.write(reply.head());
        channel.writeAndFlush(new HttpChunkedInput(new ChunkedStream(new ByteArrayInputStream(body), CHUNK_BYTES)))
                .addListener(ChannelFutureListener.CLOSE);
    }

    private Future<?> closeAfter(Duration timeout) {
        Runnable close = channel::close;
        return channel.eventLoop().schedule(close, timeout.toMillis(), TimeUnit.MILLISECONDS);
    }
}
