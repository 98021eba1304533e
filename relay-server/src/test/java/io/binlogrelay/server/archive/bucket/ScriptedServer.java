package io.binlogrelay.server.archive.bucket;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.net.URI;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;

/** An HTTP server on loopback that gives prepared answers, one to a connection. The last answer repeats. */
final class ScriptedServer implements AutoCloseable {
    interface Answer {
        void give(Socket client) throws IOException, InterruptedException;
    }

    /** Says nothing more, until the client hangs up. */
    static final Answer STALL = client -> client.getInputStream().readAllBytes();

    private final ServerSocket listener;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final List<String> requests = new CopyOnWriteArrayList<>();
    private volatile List<Answer> answers = List.of(STALL);

    ScriptedServer() {
        try {
            listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        threads.submit(() -> {
            while (true) {
                Socket client = listener.accept();
                threads.submit(() -> serve(client));
            }
        });
    }

    static Answer reply(int status, String body, String... headers) {
        return partOf(status, body.length(), body, headers);
    }

    /** Promises a body of that length, and sends only its start. */
    static Answer partOf(int status, int length, String start, String... headers) {
        StringBuilder text = new StringBuilder("HTTP/1.1 " + status + " X\r\nConnection: close\r\n");
        List.of(headers).forEach(header -> text.append(header).append("\r\n"));
        text.append("Content-Length: " + length + "\r\n\r\n" + start);
        return client -> client.getOutputStream().write(text.toString().getBytes(ISO_8859_1));
    }

    static Answer error(int status, String code, String message, String... headers) {
        return reply(
                status,
                "<Error><Code>%s</Code><Message>%s</Message><RequestId>REQUEST7</RequestId></Error>"
                        .formatted(code, message),
                headers);
    }

    URI endpoint() {
        return URI.create("http://127.0.0.1:" + listener.getLocalPort());
    }

    void answer(Answer... inTurn) {
        requests.clear();
        answers = List.of(inTurn);
    }

    /** Each with its headers and body, since the answers were set. */
    List<String> requests() {
        return List.copyOf(requests);
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdownNow();
    }

    private boolean serve(Socket client) throws IOException, InterruptedException {
        try (client) {
            BufferedReader in = new BufferedReader(new InputStreamReader(client.getInputStream(), ISO_8859_1));
            StringBuilder request = new StringBuilder();
            int bodyBytes = 0;
            for (String line = in.readLine(); !line.isEmpty(); line = in.readLine()) {
                request.append(line).append('\n');
                if (line.startsWith("Content-Length: ")) {
                    bodyBytes = Integer.parseInt(line.substring(line.indexOf(' ') + 1));
                }
            }
            request.append('\n');
            for (int i = 0; i < bodyBytes; i++) {
                request.append((char) in.read());
            }
            Answer answer = answers.get(Math.min(requests.size(), answers.size() - 1));
            requests.add(request.toString());
            answer.give(client);
            return true;
        }
    }
}
