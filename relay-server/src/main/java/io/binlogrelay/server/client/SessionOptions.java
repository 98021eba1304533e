package io.binlogrelay.server.client;

import io.netty.channel.EventLoop;

/**
 * How a connection should look to the server.
 *
 * @param capabilities wanted besides those that login, TLS and compression need; see what was agreed
 * @param database empty for none
 */
public record SessionOptions(EventLoop eventLoop, int capabilities, int collation, String database) {}
