package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.client.StreamListener;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.UnpooledByteBufAllocator;
import io.netty.buffer.UnpooledHeapByteBuf;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** A syncer's connection over the simulated network. It holds each acknowledgement against the disk as it is sent. */
final class SourceLink implements SourceConnection, Network.Receiver {
    private static final Greeting GREETING = new Greeting("8.4.2", 1, new byte[Greeting.NONCE_BYTES], 0, 0, "");

    private final Scheduler scheduler;
    private final RelayProcess process;
    private final List<CompletableFuture<Reply>> unanswered = new ArrayList<>();
    private Connection connection;
    private @Nullable StreamListener stream;
    private boolean semiSync;
    private boolean closed;
    private boolean givenUp;

    /** How many more bytes arrive before one with a flipped bit; negative if there is to be none. */
    private long flipIn = -1;

    private SourceLink(Scheduler scheduler, RelayProcess process) {
        this.scheduler = scheduler;
        this.process = process;
    }

    static CompletableFuture<SourceConnection> connect(
            Scheduler scheduler, Network network, RelayProcess process, String host) {
        if (network.server(host) instanceof ModelMysql mysql && mysql.isFullFor(process)) {
            scheduler.count("second connection refused", process);
            return CompletableFuture.failedFuture(new ServerErrorException(new ServerError(
                    1226, "42000", "User 'repl' has exceeded the 'max_user_connections' resource (current value: 1)")));
        }
        SourceLink link = new SourceLink(scheduler, process);
        link.connection = network.connect(process, host, link);
        if (link.connection == null) {
            return CompletableFuture.failedFuture(new IOException(host + " refused the connection"));
        }
        CompletableFuture<SourceConnection> result = new CompletableFuture<>();
        link.ask((session, answer) -> answer.accept(Reply.OK)).whenComplete((reply, failure) -> {
            if (failure != null) {
                result.completeExceptionally(failure);
            } else if (!result.complete(link)) {
                link.close();
            }
        });
        return result;
    }

    boolean isOpen() {
        return !closed;
    }

    @Override
    public Greeting greeting() {
        return GREETING;
    }

    @Override
    public CompletableFuture<Reply> query(String sql) {
        semiSync |= sql.contains("@rpl_semi_sync_replica = 1");
        return ask((session, answer) -> session.query(sql, answer));
    }

    @Override
    public CompletableFuture<Reply> register(long serverId, String host, int port) {
        return ask((session, answer) -> answer.accept(Reply.OK));
    }

    @Override
    public void dump(DumpRequest request, StreamListener listener) {
        if (closed) {
            process.sourceLoop.execute(() -> listener.onClosed(null));
            return;
        }
        if (request.blocking()) {
            process.onStreamingDump(this);
        }
        if (semiSync && request.position() > Position.FIRST_OFFSET) {
            acknowledge(request.file(), request.position());
        }
        boolean wholeFile =
                !request.blocking() && request.gtids() == null && request.position() == Position.FIRST_OFFSET;
        if (wholeFile && process.machine.flipsNextFetch(request.file())) {
            flipIn = scheduler.upTo(20_000) - 1;
        }
        stream = listener;
        connection.request(session -> session.dump(request, "binlog-relay"));
    }

    @Override
    public void setReading(boolean reading) {
        connection.setReading(reading);
    }

    @Override
    public void acknowledge(String file, long offset) {
        if (!closed) {
            process.machine.onAcknowledged(((ModelMysql) connection.server()).log, file, (int) offset);
        }
    }

    @Override
    public void close() {
        givenUp = true;
        connection.closeByClient();
        onClosed();
    }

    /** As with a socket, bytes that have been read may reach the listener after a close. */
    @Override
    public void onBytes(byte[] bytes) {
        if (flipIn >= 0 && flipIn < bytes.length) {
            scheduler.count(Fault.FLIPPED_BIT_ON_A_LINK, connection);
            // Never the lowest bit, which in a Format_description can be the one that no checksum covers.
            bytes[(int) flipIn] ^= (byte) (2 << scheduler.random.nextInt(7));
        }
        flipIn -= bytes.length;
        process.sourceLoop.execute(() -> stream.onBytes(new Arrival(bytes)));
    }

    @Override
    public void onClosed() {
        if (!closed) {
            closed = true;
            process.sourceLoop.execute(() -> {
                List.copyOf(unanswered).forEach(answer -> answer.completeExceptionally(new IOException("closed")));
                if (stream != null) {
                    stream.onClosed(null);
                }
            });
        }
    }

    private CompletableFuture<Reply> ask(BiConsumer<Network.Session, Consumer<Reply>> question) {
        if (closed) {
            return CompletableFuture.failedFuture(new IOException("closed"));
        }
        CompletableFuture<Reply> answer = new CompletableFuture<>();
        unanswered.add(answer);
        connection.request(session -> question.accept(
                session, reply -> connection.reply(() -> process.sourceLoop.execute(() -> answer.complete(reply)))));
        scheduler.after(RelayProcess.TIMEOUT.toNanos(), () -> {
            if (!answer.isDone()) {
                close();
            }
        });
        return answer;
    }

    /** Bytes that object to being decoded once the syncer has given up their session. */
    private final class Arrival extends UnpooledHeapByteBuf {
        Arrival(byte[] bytes) {
            super(UnpooledByteBufAllocator.DEFAULT, bytes, bytes.length);
        }

        @Override
        public ByteBuf getBytes(int index, byte[] into, int intoIndex, int length) {
            // An arrival whose decoding has begun may be finished.
            scheduler.require(
                    !givenUp || index > 0, () -> process.machine + " used bytes of a session that it had fenced");
            return super.getBytes(index, into, intoIndex, length);
        }
    }
}
