package io.binlogrelay.server.client;

import io.netty.channel.EventLoop;

/**
 * The choices for a login that do not come from the config.
 *
 * @param capabilities flags to ask for, besides those that login, TLS and compression need; {@link
 *     SourceChannel#capabilities} has the ones that the server agreed to
 * @param database empty for none
 */
public record SessionOptions(EventLoop eventLoop, int capabilities, int collation, String database) {}
