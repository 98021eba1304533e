package io.binlogrelay.server.simulation;

import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.function.Consumer;

/** Like TCP: ordered, cut into pieces anywhere, and with a window. It can stall, and break. */
final class Connection implements Scheduler.Actor {
    private final Scheduler scheduler;
    private final Object owner;
    private final Network.Server server;
    private final Network.Receiver client;
    private final Consumer<Connection> onGone;
    private final int window;
    private final Spell stall;

    private final Queue<Runnable> toServer = new ArrayDeque<>();

    /** ByteBuffers and Runnables. */
    private final Queue<Object> toClient = new ArrayDeque<>();

    private Network.Session session;
    private int bytesInFlight;
    private long silentUntil;
    private boolean reading = true;
    private boolean broken;
    private boolean clientClosed;
    private boolean serverClosed;

    Connection(
            Scheduler scheduler,
            Object owner,
            Network.Server server,
            Network.Receiver client,
            Consumer<Connection> onGone) {
        this.scheduler = scheduler;
        this.owner = owner;
        this.server = server;
        this.client = client;
        this.onGone = onGone;
        this.window = 4096 << scheduler.random.nextInt(9);
        this.stall = new Spell(scheduler);
    }

    boolean open() {
        session = server.accept(this);
        if (session != null) {
            scheduler.add(this);
        }
        return session != null;
    }

    Network.Server server() {
        return server;
    }

    /** Neither broken, nor closed by either end. */
    boolean isSound() {
        return !broken && !clientClosed && !serverClosed;
    }

    /** Whether the server is done with it, or will be before a new login is through. */
    boolean isOverForServer() {
        return serverClosed || (clientClosed && !broken && !stall.lasts());
    }

    boolean involves(Object party) {
        return party == owner || party == server;
    }

    // The client's side.

    void request(Consumer<Network.Session> command) {
        if (!broken && !clientClosed) {
            stall.strike(Fault.STALLED_LINK, this);
            toServer.add(() -> {
                if (!serverClosed) {
                    command.accept(session);
                }
            });
        }
    }

    void setReading(boolean on) {
        reading = on;
    }

    void closeByClient() {
        if (!clientClosed) {
            clientClosed = true;
            toClient.clear();
            toServer.add(this::tellServer);
        }
    }

    // The server's side.

    int room() {
        return window - bytesInFlight;
    }

    void send(byte[] bytes) {
        bytesInFlight += bytes.length;
        offer(ByteBuffer.wrap(bytes));
    }

    void reply(Runnable onArrival) {
        offer(onArrival);
    }

    void closeByServer() {
        offer((Runnable) this::tellClient);
        serverClosed = true;
        toServer.add(() -> {});
    }

    // Faults.

    void stall(long nanos) {
        stall.begin(nanos);
    }

    /** What is in flight is lost, and both ends learn of it only after the silence. */
    void cut(long silentNanos) {
        broken = true;
        stall.end();
        silentUntil = scheduler.nanoTime() + silentNanos;
        toClient.clear();
        toServer.clear();
        toClient.add((Runnable) this::tellClient);
        toServer.add(this::tellServer);
    }

    @Override
    public long dueNanos() {
        return !toServer.isEmpty() || (reading && !toClient.isEmpty())
                ? Math.max(silentUntil, stall.endNanos())
                : Scheduler.NEVER;
    }

    @Override
    public void step() {
        if (!toServer.isEmpty() && (toClient.isEmpty() || !reading || scheduler.oneIn(2))) {
            toServer.remove().run();
        } else if (toClient.peek() instanceof ByteBuffer) {
            deliver();
        } else {
            ((Runnable) toClient.remove()).run();
        }
        if (clientClosed && serverClosed) {
            scheduler.remove(this);
            onGone.accept(this);
        }
    }

    @Override
    public String toString() {
        return owner + " to " + server;
    }

    private void offer(Object item) {
        if (isSound()) {
            stall.strike(Fault.STALLED_LINK, this);
            toClient.add(item);
        }
    }

    private void deliver() {
        int wanted = scheduler.random.nextInt(1, scheduler.oneIn(2) ? 400 : 65_536);
        int ready = 0;
        for (Object item : toClient) {
            if (ready >= wanted || !(item instanceof ByteBuffer bytes)) {
                break;
            }
            ready += bytes.remaining();
        }
        byte[] piece = new byte[Math.min(wanted, ready)];
        for (int filled = 0; filled < piece.length; ) {
            ByteBuffer bytes = (ByteBuffer) toClient.element();
            int count = Math.min(piece.length - filled, bytes.remaining());
            if (!bytes.get(piece, filled, count).hasRemaining()) {
                toClient.remove();
            }
            filled += count;
        }
        bytesInFlight -= piece.length;
        client.onBytes(piece);
        if (!serverClosed) {
            session.onRoom();
        }
    }

    private void tellClient() {
        if (!clientClosed) {
            clientClosed = true;
            client.onClosed();
        }
    }

    private void tellServer() {
        if (!serverClosed) {
            serverClosed = true;
            session.onClosed();
        }
    }
}
