package io.binlogrelay.it.proxy;

import io.binlogrelay.it.wire.Event;
import java.io.Closeable;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Stands between a MySQL client and a server, both on loopback.
 *
 * <ul>
 *   <li><b>cut</b> closes both sides of a link.
 *   <li><b>stall</b> holds bytes and closes, both ways, until {@link #resume()}. Nothing is lost.
 *   <li><b>black hole</b> swallows bytes and closes for good: neither side learns that the link is dead.
 *   <li><b>flip</b> changes one bit of an event, and the link goes on.
 * </ul>
 *
 * Faults hit links that are open; new ones work unless the proxy is told to {@link #refuse()}. TLS is struck from the
 * greeting so that packets can be read, which means that a 9.x replica needs {@code SOURCE_SSL=0}.
 */
public final class FaultProxy implements AutoCloseable {
    private final ServerSocket listener;
    private final Set<Link> links = ConcurrentHashMap.newKeySet();
    private final List<Trigger> triggers = new CopyOnWriteArrayList<>();
    private final AtomicInteger connections = new AtomicInteger();
    private final Queue<String> queries = new ConcurrentLinkedQueue<>();
    private final Queue<DumpSeen> dumps = new ConcurrentLinkedQueue<>();
    private int targetPort; // guarded by this
    private boolean refusing; // guarded by this
    private volatile boolean allowsTls;

    private FaultProxy(int port, int targetPort) throws IOException {
        this.targetPort = targetPort;
        listener = new ServerSocket(port, 1024, InetAddress.getLoopbackAddress());
    }

    public static FaultProxy between(int port, int targetPort) {
        try {
            FaultProxy proxy = new FaultProxy(port, targetPort);
            spawn(proxy::acceptLinks);
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** Lets clients choose TLS. Such links can only be broken now, not at an event, and their queries are not seen. */
    public FaultProxy allowTls() {
        allowsTls = true;
        return this;
    }

    /** Sends new connections elsewhere, as a virtual IP that has moved. Open links stay. */
    public synchronized void retarget(int port) {
        targetPort = port;
    }

    public synchronized void cut() {
        links.forEach(link -> link.suffer(Fault.CUT));
    }

    public synchronized void stall() {
        links.forEach(link -> link.suffer(Fault.STALL));
    }

    public synchronized void blackHole() {
        links.forEach(link -> link.suffer(Fault.BLACK_HOLE));
    }

    public Trigger cut(At place) {
        return arm(place, Fault.CUT);
    }

    public Trigger stall(At place) {
        return arm(place, Fault.STALL);
    }

    public Trigger blackHole(At place) {
        return arm(place, Fault.BLACK_HOLE);
    }

    /** The bit lies in the middle of the event's first packet. */
    public Trigger flip(Predicate<Event> event) {
        return arm(At.inside(event), Fault.FLIP);
    }

    /** Closes new connections at once, until {@link #resume()}. */
    public synchronized void refuse() {
        refusing = true;
    }

    /** Ends stalls and refusal. */
    public synchronized void resume() {
        refusing = false;
        links.forEach(Link::resume);
    }

    /** Connections accepted so far, refused ones too. */
    public int connections() {
        return connections.get();
    }

    public List<String> queries() {
        return List.copyOf(queries);
    }

    public List<DumpSeen> dumps() {
        return List.copyOf(dumps);
    }

    @Override
    public void close() {
        refuse();
        closeQuietly(listener);
        cut();
    }

    private Trigger arm(At place, Fault fault) {
        Trigger trigger = new Trigger(place, fault);
        triggers.add(trigger);
        return trigger;
    }

    private void acceptLinks() {
        while (!listener.isClosed()) {
            Socket client = null;
            try {
                client = listener.accept();
                admit(client);
            } catch (IOException targetDownOrProxyClosed) {
                if (client != null) {
                    closeQuietly(client);
                }
            }
        }
    }

    /** Holds the lock throughout, or a link that is being made would escape both a refusal and a cut. */
    private synchronized void admit(Socket client) throws IOException {
        connections.incrementAndGet();
        if (refusing) {
            client.close();
            return;
        }
        client.setTcpNoDelay(true);
        Socket server = new Socket(InetAddress.getLoopbackAddress(), targetPort);
        server.setTcpNoDelay(true);
        Link link = new Link(this, client, server);
        links.add(link);
        link.start();
    }

    boolean allowsTls() {
        return allowsTls;
    }

    void sawQuery(String sql) {
        queries.add(sql);
    }

    void sawDump(ByteBuffer command) {
        dumps.add(DumpSeen.decode(command));
    }

    void forget(Link link) {
        links.remove(link);
    }

    @Nullable
    Trigger claim(At.Edge edge, int number, Event event) {
        for (Trigger trigger : List.copyOf(triggers)) {
            if (trigger.place().matches(edge, number, event) && triggers.remove(trigger)) {
                return trigger;
            }
        }
        return null;
    }

    static void spawn(Runnable task) {
        Thread thread = new Thread(task, "fault-proxy");
        thread.setDaemon(true);
        thread.start();
    }

    static void closeQuietly(Closeable socket) {
        try {
            socket.close();
        } catch (IOException expected) {
            // The socket is gone either way.
        }
    }
}
