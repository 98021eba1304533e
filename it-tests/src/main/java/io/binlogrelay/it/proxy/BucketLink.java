package io.binlogrelay.it.proxy;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.it.proxy.BucketProxy.Fate;
import java.io.BufferedInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.Socket;

/**
 * One connection through a {@link BucketProxy}, with a thread for each direction. The client sends one request at a
 * time, each with a Content-Length if it has a body.
 */
final class BucketLink {
    private static final int BUFFER_BYTES = 256 << 10;

    private final BucketProxy proxy;
    private final Socket client;
    private final Socket server = new Socket();
    /** Of the newest request. */
    private volatile Fate fate = Fate.PASS;

    BucketLink(BucketProxy proxy, Socket client) {
        this.proxy = proxy;
        this.client = client;
    }

    void run(int targetPort) {
        try {
            client.setTcpNoDelay(true);
            server.setTcpNoDelay(true);
            server.connect(new InetSocketAddress(InetAddress.getLoopbackAddress(), targetPort));
            FaultProxy.spawn(this::passAnswers);
            passRequests();
        } catch (IOException | InterruptedException expected) {
            // One side has left, or the proxy has closed the link.
        } finally {
            close();
        }
    }

    void begin(Fate next) {
        fate = next;
    }

    /** Swallows the rest of the answer, if one is under way. */
    void silence() {
        fate = Fate.SWALLOW;
    }

    void closeIfSilent() {
        if (fate == Fate.SWALLOW) {
            close();
        }
    }

    void close() {
        FaultProxy.closeQuietly(client);
        FaultProxy.closeQuietly(server);
        proxy.forget(this);
    }

    private void passRequests() throws IOException, InterruptedException {
        InputStream in = new BufferedInputStream(client.getInputStream());
        byte[] buffer = new byte[BUFFER_BYTES];
        while (true) {
            HttpHead head = HttpHead.read(in);
            Fate decided = proxy.admit(this, head);
            Thread.sleep(proxy.currentDelay().toMillis());
            if (decided == Fate.SWALLOW) {
                in.transferTo(OutputStream.nullOutputStream());
                return;
            }
            if (decided == Fate.SLOW_DOWN || decided == Fate.DENY) {
                // A client that waits for "100 Continue" sends no body.
                in.skipNBytes(head.header("Expect").isEmpty() ? head.bodyBytes() : 0);
                client.getOutputStream()
                        .write(decided == Fate.DENY ? error(403, "AccessDenied") : error(503, "SlowDown"));
                return;
            }
            server.getOutputStream().write(head.bytes());
            copy(in, server.getOutputStream(), head.bodyBytes(), buffer);
        }
    }

    private void passAnswers() {
        byte[] buffer = new byte[BUFFER_BYTES];
        try {
            InputStream in = new BufferedInputStream(server.getInputStream());
            OutputStream out = client.getOutputStream();
            while (awaitBytes(in)) {
                Fate now = fate;
                if (now == Fate.CUT) {
                    passHalf(in, out, buffer);
                    break;
                }
                int count = in.read(buffer);
                if (now != Fate.SWALLOW) {
                    out.write(buffer, 0, count);
                }
            }
        } catch (IOException expected) {
            // One side has left, or the proxy has closed the link.
        }
        // In a black hole the client does not learn that the server has gone.
        if (fate != Fate.SWALLOW) {
            close();
        }
    }

    private static boolean awaitBytes(InputStream in) throws IOException {
        in.mark(1);
        boolean open = in.read() >= 0;
        in.reset();
        return open;
    }

    private static void passHalf(InputStream in, OutputStream out, byte[] buffer) throws IOException {
        HttpHead head = HttpHead.read(in);
        if (head.firstLine().startsWith("HTTP/1.1 100")) {
            out.write(head.bytes());
            head = HttpHead.read(in);
        }
        if (head.bodyBytes() > 0) {
            out.write(head.bytes());
            copy(in, out, head.bodyBytes() / 2, buffer);
        }
    }

    private static void copy(InputStream in, OutputStream out, long bytes, byte[] buffer) throws IOException {
        long left = bytes;
        while (left > 0) {
            int count = in.read(buffer, 0, (int) Math.min(left, buffer.length));
            if (count < 0) {
                throw new EOFException();
            }
            out.write(buffer, 0, count);
            left -= count;
        }
    }

    private static byte[] error(int status, String code) {
        String body = "<Error><Code>" + code + "</Code><Message>Said by the fault proxy.</Message></Error>";
        return ("HTTP/1.1 " + status + " " + code + "\r\nContent-Type: application/xml\r\nConnection: close\r\n"
                        + "Content-Length: " + body.length() + "\r\n\r\n" + body)
                .getBytes(US_ASCII);
    }
}
