package io.binlogrelay.server.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.binlogrelay.server.status.Reloads;
import io.binlogrelay.server.status.SourceLogins;
import io.netty.channel.Channel;
import io.netty.handler.codec.http.HttpHeaderNames;
import io.netty.handler.codec.http.HttpHeaderValues;
import io.netty.handler.codec.http.HttpMethod;
import io.netty.handler.codec.http.HttpRequest;
import io.netty.handler.codec.http.HttpResponseStatus;
import io.netty.handler.codec.http.QueryStringDecoder;
import io.netty.handler.codec.http.TooLongHttpHeaderException;
import io.netty.handler.codec.http.TooLongHttpLineException;
import io.netty.util.concurrent.EventExecutor;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.regex.Pattern;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Which request gets which answer. HTTP event loop only. Health checks never wait for a report. */
final class Routes {
    private static final Logger LOG = LoggerFactory.getLogger(Routes.class);
    /** OPTIONS is what HAProxy's check sends unless told otherwise. */
    private static final Set<HttpMethod> METHODS = Set.of(HttpMethod.GET, HttpMethod.HEAD, HttpMethod.OPTIONS);

    /** These need neither TLS nor a login. */
    private static final Set<String> OPEN_PATHS = Set.of("/healthz", "/readyz");

    private static final String RELOAD = "/reload";

    /** What the reload and check commands post. These need the token, and may wait for the source. */
    private static final Set<String> COMMANDS = Set.of(RELOAD, "/try-logins");

    private static final Pattern ACCEPTS_GZIP = Pattern.compile("(?i)\\bgzip\\b(?!\\s*;\\s*q=0(\\.0*)?\\s*(,|$))");

    private interface Route {
        CompletableFuture<HttpReply> answer(HttpRequest request);
    }

    private final Map<String, Route> byPath = new LinkedHashMap<>();
    private final HttpGate gate;
    private final Reloads reloads;
    private final SourceLogins sourceLogins;
    private final EventExecutor reportThread;

    Routes(
            HttpGate gate,
            Reloads reloads,
            SourceLogins sourceLogins,
            Supplier<Readiness> readiness,
            ThrottledReport.Content metrics,
            Supplier<StatusDocument> document,
            EventExecutor reportThread) {
        this.gate = gate;
        this.reloads = reloads;
        this.sourceLogins = sourceLogins;
        this.reportThread = reportThread;
        byPath.put("/", page(StatusPage.load()));
        byPath.put(
                "/status.json", report("application/json", out -> document.get().write(out)));
        byPath.put("/metrics", report(Metrics.CONTENT_TYPE, metrics));
        byPath.put("/healthz", request -> text(HttpResponseStatus.OK, "ok"));
        byPath.put("/readyz", request -> readiness(readiness.get()));
    }

    CompletableFuture<HttpReply> answer(HttpRequest request, Channel channel) {
        if (request.decoderResult().isFailure()) {
            return completedFuture(unreadable(request.decoderResult().cause()));
        }
        if (isCommand(request)) {
            CompletableFuture<HttpReply> refusal = gate.refusalOfCommand(request, channel);
            if (refusal != null) {
                return refusal;
            }
            CompletableFuture<?> result =
                    request.uri().equals(RELOAD) ? gate.audited(reloads.reload(), channel) : sourceLogins.tryLogins();
            return result.thenApply(Routes::json).exceptionally(Routes::failed);
        }
        if (!METHODS.contains(request.method())) {
            return completedFuture(
                    HttpReply.text(HttpResponseStatus.METHOD_NOT_ALLOWED, "this port is read-only; use GET")
                            .with(HttpHeaderNames.ALLOW, "GET, HEAD, OPTIONS"));
        }
        String path = new QueryStringDecoder(request.uri()).rawPath();
        CompletableFuture<HttpReply> refusal = OPEN_PATHS.contains(path) ? null : gate.refusal(request, channel);
        if (refusal != null) {
            return refusal;
        }
        Route route = byPath.get(path);
        return route == null
                ? text(HttpResponseStatus.NOT_FOUND, "no such path; there are " + String.join(" ", byPath.keySet()))
                : route.answer(request);
    }

    static boolean isCommand(HttpRequest request) {
        return request.method().equals(HttpMethod.POST) && COMMANDS.contains(request.uri());
    }

    private static HttpReply json(Object result) {
        return HttpReply.of(
                HttpResponseStatus.OK,
                "application/json",
                StatusDocument.GSON.toJson(result).getBytes(UTF_8));
    }

    private static CompletableFuture<HttpReply> readiness(Readiness readiness) {
        return switch (readiness) {
            case READY -> text(HttpResponseStatus.OK, "ready");
            case NOT_LISTENING -> text(HttpResponseStatus.SERVICE_UNAVAILABLE, "not ready: starting or stopping");
            case NO_BINLOG ->
                text(HttpResponseStatus.SERVICE_UNAVAILABLE, "not ready: no binlog has come from the source yet");
        };
    }

    private static Route page(StatusPage page) {
        byte[] html = page.html().getBytes(UTF_8);
        return request -> completedFuture(HttpReply.of(HttpResponseStatus.OK, "text/html; charset=utf-8", html)
                .with(HttpHeaderNames.CONTENT_SECURITY_POLICY, page.contentSecurityPolicy()));
    }

    private Route report(String contentType, ThrottledReport.Content content) {
        ThrottledReport plain = new ThrottledReport(content, false, reportThread);
        ThrottledReport gzipped = new ThrottledReport(content, true, reportThread);
        return request -> {
            boolean gzip = ACCEPTS_GZIP
                    .matcher(request.headers().get(HttpHeaderNames.ACCEPT_ENCODING, ""))
                    .find();
            return (gzip ? gzipped : plain)
                    .request()
                    .thenApply(body -> HttpReply.of(HttpResponseStatus.OK, contentType, body))
                    .thenApply(
                            reply -> gzip ? reply.with(HttpHeaderNames.CONTENT_ENCODING, HttpHeaderValues.GZIP) : reply)
                    .exceptionally(Routes::failed);
        };
    }

    private static HttpReply failed(Throwable cause) {
        LOG.error("Cannot build an HTTP reply", cause);
        return HttpReply.text(
                HttpResponseStatus.INTERNAL_SERVER_ERROR, "the relay could not build this reply; see its log");
    }

    private static HttpReply unreadable(Throwable cause) {
        if (cause instanceof TooLongHttpLineException) {
            return HttpReply.text(
                    HttpResponseStatus.REQUEST_URI_TOO_LONG,
                    "the request line is over " + HttpRequestHandler.MAX_LINE_BYTES + " bytes");
        }
        if (cause instanceof TooLongHttpHeaderException) {
            return HttpReply.text(
                    HttpResponseStatus.REQUEST_HEADER_FIELDS_TOO_LARGE,
                    "the headers are over " + HttpRequestHandler.MAX_HEADER_BYTES + " bytes");
        }
        return HttpReply.text(
                HttpResponseStatus.BAD_REQUEST, "this is the relay's HTTP port, and that was not plain HTTP");
    }

    private static CompletableFuture<HttpReply> text(HttpResponseStatus status, String line) {
        return completedFuture(HttpReply.text(status, line));
    }
}
