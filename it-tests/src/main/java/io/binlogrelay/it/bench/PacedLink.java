package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Ports;
import io.binlogrelay.it.fixture.Server;
import io.binlogrelay.it.fixture.Unchecked;
import java.io.IOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.locks.LockSupport;

/**
 * A port that passes a server's bytes on at an even pace. To a relay, an old log then looks like one that is being written at
 * that pace, which mysqld could not do with small transactions on a shared machine. A client that falls behind may catch up.
 */
final class PacedLink implements AutoCloseable {
    private static final int BUFFER_BYTES = 64 << 10;

    private final ServerSocket listener;
    private final int targetPort;
    private final double bytesPerSecond;
    private final ExecutorService threads = Executors.newCachedThreadPool();

    PacedLink(Server target, double bytesPerSecond) {
        this.targetPort = target.port();
        this.bytesPerSecond = bytesPerSecond;
        listener = Unchecked.get(() -> new ServerSocket(Ports.claim(), 0, InetAddress.getLoopbackAddress()));
        threads.execute(this::accept);
    }

    int port() {
        return listener.getLocalPort();
    }

    /** Links that are open end when either side leaves. */
    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdown();
    }

    private void accept() {
        try {
            while (true) {
                Socket client = listener.accept();
                Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
                threads.execute(() -> copy(client, server));
                threads.execute(() -> copy(server, client));
            }
        } catch (IOException | RejectedExecutionException expected) {
            // The link is closing.
        }
    }

    private void copy(Socket from, Socket to) {
        try (from;
                to) {
            to.setTcpNoDelay(true);
            byte[] buffer = new byte[BUFFER_BYTES];
            long began = System.nanoTime();
            long sent = 0;
            for (int count; (count = from.getInputStream().read(buffer)) >= 0; sent += count) {
                LockSupport.parkNanos(began + (long) (sent * 1e9 / bytesPerSecond) - System.nanoTime());
                to.getOutputStream().write(buffer, 0, count);
            }
        } catch (IOException expected) {
            // One side has left.
        }
    }
}
