package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.binlogrelay.server.audit.AuditEvent;
import io.binlogrelay.server.audit.AuditLine;
import io.binlogrelay.server.audit.AuditTrail;
import io.binlogrelay.server.config.HttpConfig;
import io.binlogrelay.server.config.PasswordHash;
import io.binlogrelay.server.limits.LoginThrottle;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.ReloadResult;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandlerContext;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.ssl.OptionalSslHandler;
import io.netty.handler.ssl.SslContext;
import io.netty.handler.ssl.SslHandler;
import io.netty.util.NetUtil;
import java.net.InetSocketAddress;
import java.security.MessageDigest;
import java.util.Base64;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Holds the requests that need TLS or a login to those. With a certificate the port still takes plain connections, so
 * that health checks need no change. HTTP event loop only, but for {@link #replace}.
 */
public final class HttpGate {

    /** A stalled client that is dropped to make room would otherwise keep its socket and its reply for 3 s more. */
    private static final long CLOSE_NOTIFY_MS = 100;

    private enum Cause {
        UNKNOWN_ACCOUNT,
        WRONG_PASSWORD,
        WRONG_TOKEN,
        TLS_REQUIRED,
        MALFORMED
    }

    private record Failure(@Nullable String user, Cause cause) {}

    private final StatusToken token;
    private final AuditTrail audit;
    private final Counters counters;
    private final LoginThrottle throttle = new LoginThrottle(System::nanoTime);

    private volatile HttpAccess access;

    public HttpGate(HttpAccess access, StatusToken token, AuditTrail audit, Counters counters) {
        this.access = access;
        this.token = token;
        this.audit = audit;
        this.counters = counters;
    }

    public void replace(HttpAccess reloaded) {
        access = reloaded;
    }

    /** For any thread. */
    boolean asksForLogin() {
        return access.login() != null;
    }

    /** Call on a new connection, before any other handler is added. */
    void offerTls(Channel channel) {
        SslContext tls = access.tls();
        if (tls != null) {
            channel.pipeline().addLast(new OptionalSslHandler(tls) {
                @Override
                protected SslHandler newSslHandler(ChannelHandlerContext context, SslContext sslContext) {
                    SslHandler handler = sslContext.newHandler(context.alloc());
                    handler.setCloseNotifyFlushTimeoutMillis(CLOSE_NOTIFY_MS);
                    return handler;
                }
            });
        }
    }

    /** Null if the request may pass. After repeated failures from one address, the refusal comes late. */
    @Nullable
    CompletableFuture<HttpReply> refusal(HttpRequest request, Channel channel) {
        HttpAccess now = access;
        String authorization = request.headers().get(HttpHeaderNames.AUTHORIZATION);
        if (lacksTls(now, channel)) {
            return refusePlain(authorization, channel);
        }
        if (now.login() == null) {
            return null;
        }
        if (authorization == null) {
            return completedFuture(challenge()); // A browser always begins so; it has not failed.
        }
        Failure failure = judge(authorization, now.login());
        if (failure == null) {
            return null;
        }
        return refuse(failure, challenge(), channel);
    }

    /** Null if the request may make the relay act. That takes the token, since the port's login is for reading. */
    @Nullable
    CompletableFuture<HttpReply> refusalOfCommand(HttpRequest request, Channel channel) {
        String authorization = request.headers().get(HttpHeaderNames.AUTHORIZATION);
        if (lacksTls(access, channel)) {
            return refusePlain(authorization, channel);
        }
        String bearer = authorization == null ? null : valueOf("Bearer ", authorization);
        if (bearer != null && token.is(bearer)) {
            return null;
        }
        return refuse(
                new Failure(null, Cause.WRONG_TOKEN),
                HttpReply.text(HttpResponseStatus.FORBIDDEN, "only the binlog-relay command may do this"),
                channel);
    }

    /** Puts a reload on record once it has run, whether or not its client is still there. */
    CompletableFuture<ReloadResult> audited(CompletableFuture<ReloadResult> reload, Channel channel) {
        AuditLine line =
                withPeer(new AuditLine(AuditEvent.ADMIN_STATEMENT), channel).with("statement", "binlog-relay reload");
        return reload.thenApply(result -> {
            audit.record(
                    result.outcome() == ReloadResult.Outcome.APPLIED
                            ? line.with("result", "ok")
                            : line.with("result", "error").with("reason", String.join("; ", result.notes())));
            return result;
        });
    }

    private static boolean lacksTls(HttpAccess now, Channel channel) {
        return now.tls() != null && channel.pipeline().get(SslHandler.class) == null;
    }

    private CompletableFuture<HttpReply> refusePlain(@Nullable String authorization, Channel channel) {
        if (authorization != null) {
            String pair = basicPair(authorization);
            int colon = pair.indexOf(':');
            note(new Failure(colon < 0 ? null : pair.substring(0, colon), Cause.TLS_REQUIRED), channel);
        }
        // No challenge, which would have a browser send the password in the clear.
        return completedFuture(HttpReply.text(
                HttpResponseStatus.BAD_REQUEST, "use https; plain HTTP gets only /healthz and /readyz here"));
    }

    private CompletableFuture<HttpReply> refuse(Failure failure, HttpReply refusal, Channel channel) {
        note(failure, channel);
        long delayMs = throttle.failed(((InetSocketAddress) channel.remoteAddress()).getAddress())
                .delayMs();
        CompletableFuture<HttpReply> reply = new CompletableFuture<>();
        var timer = channel.eventLoop().schedule(() -> reply.complete(refusal), delayMs, TimeUnit.MILLISECONDS);
        // So the limit on connections also bounds the timers.
        channel.closeFuture().addListener(closed -> timer.cancel(false));
        return reply;
    }

    private void note(Failure failure, Channel channel) {
        String user = failure.user();
        counters.increment(Counter.FAILED_LOGINS);
        AuditLine line = new AuditLine(AuditEvent.HTTP_LOGIN_REFUSED)
                .with("account", user == null ? null : AuditLine.claimedName(user));
        audit.record(withPeer(line, channel).with("cause", failure.cause()));
    }

    private static AuditLine withPeer(AuditLine line, Channel channel) {
        SslHandler tls = channel.pipeline().get(SslHandler.class);
        return line.with("address", NetUtil.toSocketAddressString((InetSocketAddress) channel.remoteAddress()))
                .with("tls", tls == null ? "none" : tls.engine().getSession().getProtocol());
    }

    private @Nullable Failure judge(String authorization, HttpConfig.Login login) {
        String bearer = valueOf("Bearer ", authorization);
        if (bearer != null) {
            return token.is(bearer) ? null : new Failure(null, Cause.WRONG_TOKEN);
        }
        String pair = basicPair(authorization);
        int colon = pair.indexOf(':');
        if (colon < 0) {
            return new Failure(null, Cause.MALFORMED);
        }
        String user = pair.substring(0, colon);
        // Both are compared whatever the first gives, so the time does not tell whether the user is right.
        boolean known = MessageDigest.isEqual(user.getBytes(UTF_8), login.user().getBytes(UTF_8));
        boolean proven = PasswordHash.of(pair.substring(colon + 1)).equals(login.password());
        return known && proven ? null : new Failure(user, known ? Cause.WRONG_PASSWORD : Cause.UNKNOWN_ACCOUNT);
    }

    /** Null if the header has another scheme. */
    private static @Nullable String valueOf(String scheme, String authorization) {
        return authorization.regionMatches(true, 0, scheme, 0, scheme.length())
                ? authorization.substring(scheme.length()).strip()
                : null;
    }

    /** The user, a colon and the password; empty if the header has no Basic login. */
    private static String basicPair(String authorization) {
        String base64 = valueOf("Basic ", authorization);
        try {
            return base64 == null ? "" : new String(Base64.getDecoder().decode(base64), UTF_8);
        } catch (IllegalArgumentException notBase64) {
            return "";
        }
    }

    private static HttpReply challenge() {
        return HttpReply.text(HttpResponseStatus.UNAUTHORIZED, "log in with the user and password under [http]")
                .with(HttpHeaderNames.WWW_AUTHENTICATE, "Basic realm=\"binlog-relay\", charset=\"UTF-8\"");
    }
}
