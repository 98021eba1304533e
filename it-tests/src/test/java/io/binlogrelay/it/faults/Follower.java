package io.binlogrelay.it.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventType;
import io.binlogrelay.it.wire.Position;
import java.io.UncheckedIOException;
import java.util.Iterator;
import java.util.Queue;
import java.util.concurrent.ConcurrentLinkedQueue;
import org.jspecify.annotations.Nullable;

/**
 * A client that follows a port through every outage, always from the last event it got. It never asks for anything
 * twice, so a repeated or lost event stays in its record.
 */
final class Follower implements AutoCloseable {
    private static final long RETRY_MS = 50;

    private final int port;
    private final Queue<Event> received = new ConcurrentLinkedQueue<>();
    private final Thread thread = new Thread(this::follow, "follower");
    private volatile Position position = Position.FIRST;
    private volatile @Nullable DumpClient client;
    private volatile @Nullable Throwable failure;
    private volatile boolean closed;

    Follower(int port) {
        this.port = port;
        thread.setDaemon(true);
        thread.start();
    }

    /** Waits for the end of a source that has stopped writing, and compares every event. */
    void assertHasAllOf(Mysql source) {
        Position end = source.position();
        source.lab().await("the follower to reach " + end, () -> failure != null || position.equals(end));
        assertThat(failure).isNull();
        Iterator<Event> got = received.iterator();
        for (String file : source.binlogNames()) {
            for (Event event : BinlogFile.events(source.binlog(file))) {
                if (!event.type().isControl()) {
                    assertThat(got.hasNext() ? got.next() : null).isEqualTo(event);
                }
            }
        }
        assertThat(got).isExhausted();
    }

    @Override
    public void close() {
        closed = true;
        DumpClient open = client;
        if (open != null) {
            open.close();
        }
    }

    private void follow() {
        try {
            while (!closed) {
                readUntilCutOff();
                Thread.sleep(RETRY_MS);
            }
        } catch (InterruptedException | RuntimeException | AssertionError e) {
            failure = e;
        }
    }

    private void readUntilCutOff() {
        try (DumpClient connection = DumpClient.connect(port)) {
            client = connection;
            connection.dump(Dump.from(position).blocking());
            while (!closed) {
                take(connection.next().orElseThrow());
            }
        } catch (UncheckedIOException expected) {
            // The relay is away.
        }
    }

    private void take(Event event) {
        if (event.is(EventType.ROTATE)) {
            position = event.target();
        } else if (event.logPos() != 0) {
            if (!event.type().isControl()) {
                received.add(event);
            }
            position = event.end();
        }
    }
}
