package io.binlogrelay.server.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyWriter;
import io.binlogrelay.server.client.SessionOptions;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.reason.Reason;
import io.netty.channel.EventLoop;
import java.io.IOException;
import java.util.concurrent.CompletableFuture;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Interrupts a session on the source, from a second connection of the same account. */
final class StatementKiller {
    private static final Logger LOG = LoggerFactory.getLogger(StatementKiller.class);

    enum Target {
        QUERY,
        CONNECTION
    }

    private final SourceSessionOpener opener;
    private final Credentials login;
    private final SessionOptions options;

    StatementKiller(SourceSessionOpener opener, Credentials login, EventLoop loop) {
        this.opener = opener;
        this.login = login;
        this.options = new SessionOptions(loop, 0, ReplyWriter.UTF8_COLLATION, "");
    }

    /** Does nothing if the victim has answered meanwhile. The future never fails, and completes on the event loop. */
    CompletableFuture<?> kill(SourceSession victim, Target target) {
        return opener.open(victim::endpoint, login, options, SourceSessionOpener.WhenSilent.TRY)
                .thenCompose(side -> killFrom(side, victim, target).whenComplete((reply, failure) -> side.close()))
                .handle((reply, failure) -> {
                    if (victim.isBusy() && !(reply instanceof Reply.Ok)) {
                        LOG.warn(
                                "Could not interrupt connection {} on {}; its statement may run to its end: {}",
                                victim.connectionId(),
                                victim.endpoint(),
                                reply instanceof Reply.Failed failed ? failed.error() : Reason.of(failure));
                    }
                    return true;
                });
    }

    private static CompletableFuture<Reply> killFrom(SourceSession side, SourceSession victim, Target target) {
        if (!victim.isBusy()) {
            return CompletableFuture.completedFuture(Reply.OK);
        }
        // On another server the victim's id is somebody else's. So it is after a restart, which shows in a new
        // connection getting an id that is not higher.
        if (!side.serverUuid().equals(victim.serverUuid()) || side.connectionId() <= victim.connectionId()) {
            return CompletableFuture.failedFuture(new IOException("the server has changed or restarted"));
        }
        return side.query(("KILL " + target + " " + victim.connectionId()).getBytes(UTF_8));
    }
}
