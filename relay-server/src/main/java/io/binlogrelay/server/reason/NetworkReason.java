package io.binlogrelay.server.reason;

import static io.binlogrelay.server.reason.Reason.mentions;

import io.netty.channel.ChannelException;
import io.netty.channel.ConnectTimeoutException;
import java.io.IOException;
import java.net.ConnectException;
import java.net.NoRouteToHostException;
import java.net.SocketException;
import java.net.SocketTimeoutException;
import java.net.UnknownHostException;
import java.nio.channels.ClosedChannelException;
import java.nio.channels.UnresolvedAddressException;
import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The failures of sockets. Most have no type of their own, so they are told apart by the system's words. */
final class NetworkReason {
    /** Netty's epoll transport puts the call and its errno before those words, and may put an address after them. */
    private static final Pattern NATIVE_CALL = Pattern.compile("\\w+\\(\\.\\.\\) failed[^:]*: ([^:]+)");

    private static final String NO_ANSWER = "there was no answer in time";
    private static final String NO_ROUTE = "there is no route to that host";

    private record Known(String systemWords, String meaning) {}

    private static final List<Known> KNOWN = List.of(
            new Known("connection refused", "nothing listens on that port, or a firewall rejects the connection"),
            new Known("connection reset", "the other end reset the connection"),
            new Known("broken pipe", "the other end closed the connection"),
            new Known("timed out", NO_ANSWER),
            new Known("no route to host", NO_ROUTE),
            new Known("unreachable", NO_ROUTE),
            new Known("in use", "the address is in use"),
            new Known("assign requested address", "this machine does not have that address, or has no free port"),
            new Known(
                    "too many open files",
                    "the relay has too many open files; raise its limit (LimitNOFILE, ulimit -n)"));

    private NetworkReason() {}

    /** Null if it is not known to be a socket's. */
    static @Nullable String of(Throwable failure) {
        if (failure instanceof UnknownHostException || failure instanceof UnresolvedAddressException) {
            return "the host name is unknown";
        }
        if (failure instanceof ConnectTimeoutException || failure instanceof SocketTimeoutException) {
            return NO_ANSWER;
        }
        if (failure instanceof NoRouteToHostException) {
            return NO_ROUTE;
        }
        if (failure instanceof ClosedChannelException) {
            return "it was closed meanwhile";
        }
        if (failure instanceof ChannelException) {
            return failure.getCause() == null ? "no socket could be opened" : Reason.of(failure.getCause());
        }
        return failure instanceof IOException ? ofSystemWords(failure) : null;
    }

    private static @Nullable String ofSystemWords(Throwable failure) {
        for (Known known : KNOWN) {
            if (mentions(failure, known.systemWords())) {
                return known.meaning();
            }
        }
        String message = String.valueOf(failure.getMessage());
        Matcher call = NATIVE_CALL.matcher(message);
        if (call.lookingAt()) {
            return call.group(1);
        }
        if (failure instanceof SocketException && mentions(failure, "permission denied")) {
            return "Permission denied";
        }
        if (failure instanceof ConnectException) {
            return "the connection could not be made";
        }
        return failure instanceof SocketException ? "the connection broke" : null;
    }
}
