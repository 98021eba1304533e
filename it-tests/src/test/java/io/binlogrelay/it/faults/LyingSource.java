package io.binlogrelay.it.faults;

import io.binlogrelay.it.wire.Packets;
import java.io.DataInputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.BiPredicate;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** Passes a real source on, but can put other bytes in the place of one packet, and then hangs up. No TLS. */
final class LyingSource implements AutoCloseable {
    /** Packets are numbered from the greeting, which is 0. Both functions get a packet with its header. */
    private record Lie(
            BiPredicate<Integer, byte[]> where, UnaryOperator<byte[]> instead, CompletableFuture<Boolean> told) {}

    private final int sourcePort;
    private final ServerSocket listener;
    private final ExecutorService threads = Executors.newCachedThreadPool();
    private final AtomicReference<@Nullable Lie> next = new AtomicReference<>();

    LyingSource(int sourcePort) {
        this.sourcePort = sourcePort;
        try {
            listener = new ServerSocket(0, 50, InetAddress.getLoopbackAddress());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        threads.execute(this::accept);
    }

    int port() {
        return listener.getLocalPort();
    }

    /** Completes when the bytes have been sent. */
    CompletableFuture<Boolean> lieOnce(BiPredicate<Integer, byte[]> where, UnaryOperator<byte[]> instead) {
        Lie lie = new Lie(where, instead, new CompletableFuture<>());
        next.set(lie);
        return lie.told();
    }

    @Override
    public void close() throws IOException {
        listener.close();
        threads.shutdown();
    }

    private void accept() {
        try {
            while (true) {
                Socket relay = listener.accept();
                Socket source = new Socket(InetAddress.getLoopbackAddress(), sourcePort);
                relay.setTcpNoDelay(true);
                source.setTcpNoDelay(true);
                threads.execute(() -> passCommands(relay, source));
                threads.execute(() -> passAnswers(source, relay));
            }
        } catch (IOException | RejectedExecutionException expected) {
            // Closed.
        }
    }

    private static void passCommands(Socket relay, Socket source) {
        try (relay;
                source) {
            relay.getInputStream().transferTo(source.getOutputStream());
        } catch (IOException expected) {
            // A reset ends the link just as a close does.
        }
    }

    private void passAnswers(Socket source, Socket relay) {
        try {
            DataInputStream in = new DataInputStream(source.getInputStream());
            OutputStream out = relay.getOutputStream();
            for (int number = 0; ; number++) {
                int header = Integer.reverseBytes(in.readInt());
                byte[] packet = new byte[4 + (header & Packets.MAX_PAYLOAD)];
                ByteBuffer.wrap(packet).order(ByteOrder.LITTLE_ENDIAN).putInt(header);
                in.readFully(packet, 4, packet.length - 4);
                Lie lie = next.get();
                if (lie != null && lie.where().test(number, packet) && next.compareAndSet(lie, null)) {
                    lie.told().complete(true);
                    out.write(lie.instead().apply(packet));
                    relay.shutdownOutput();
                    return;
                }
                out.write(packet);
            }
        } catch (IOException expected) {
            // The other thread closes both sockets when the relay hangs up.
        }
    }
}
