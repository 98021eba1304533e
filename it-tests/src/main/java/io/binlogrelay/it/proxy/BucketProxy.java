package io.binlogrelay.it.proxy;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.InetAddress;
import java.net.ServerSocket;
import java.net.Socket;
import java.time.Duration;
import java.util.List;
import java.util.Queue;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.Predicate;

/**
 * Stands between an S3 client and a server, both on loopback and in plain HTTP. A fault lasts until {@link #heal()}. If
 * several match a request, the newest hits it. A predicate is asked once for each request, so it may count.
 */
public final class BucketProxy implements AutoCloseable {
    /** What becomes of a request. */
    enum Fate {
        PASS,
        SWALLOW,
        SLOW_DOWN,
        DENY,
        CUT
    }

    private record Rule(Predicate<BucketRequest> which, Fate fate) {}

    private final ServerSocket listener;
    private final int targetPort;
    private final String bucket;
    private final String prefix;
    private final Set<BucketLink> links = ConcurrentHashMap.newKeySet();
    private final List<Rule> rules = new CopyOnWriteArrayList<>();
    private final Queue<BucketRequest> requests = new ConcurrentLinkedQueue<>();
    private volatile Duration delay = Duration.ZERO;
    private boolean refusing; // guarded by this

    private BucketProxy(int port, int targetPort, String bucket, String prefix) throws IOException {
        this.targetPort = targetPort;
        this.bucket = bucket;
        this.prefix = prefix;
        listener = new ServerSocket(port, 1024, InetAddress.getLoopbackAddress());
    }

    public static BucketProxy between(int port, int targetPort, String bucket, String prefix) {
        try {
            BucketProxy proxy = new BucketProxy(port, targetPort, bucket, prefix);
            FaultProxy.spawn(proxy::acceptLinks);
            return proxy;
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
    }

    public int port() {
        return listener.getLocalPort();
    }

    /** Holds each request this long, as a distant server would. {@link #heal()} leaves it. */
    public BucketProxy delay(Duration perRequest) {
        delay = perRequest;
        return this;
    }

    /** Takes connections and requests, and never answers. Answers that are under way stop too. */
    public synchronized void blackHole() {
        blackHole(request -> true);
        links.forEach(BucketLink::silence);
    }

    /** The server does not get these requests. */
    public void blackHole(Predicate<BucketRequest> which) {
        rules.add(0, new Rule(which, Fate.SWALLOW));
    }

    /** Closes all connections, and new ones at once. */
    public synchronized void refuse() {
        refusing = true;
        links.forEach(BucketLink::close);
    }

    /** Answers 503 SlowDown. */
    public void slowDown() {
        slowDown(request -> true);
    }

    public void slowDown(Predicate<BucketRequest> which) {
        rules.add(0, new Rule(which, Fate.SLOW_DOWN));
    }

    /** Answers 403 AccessDenied. */
    public void deny() {
        deny(request -> true);
    }

    public void deny(Predicate<BucketRequest> which) {
        rules.add(0, new Rule(which, Fate.DENY));
    }

    /**
     * The server carries the request out, but the connection closes in the middle of the answer's body. An answer with
     * no body, or none of a stated length, is lost whole.
     */
    public void cut(Predicate<BucketRequest> which) {
        rules.add(0, new Rule(which, Fate.CUT));
    }

    /** Ends all faults. Connections in a black hole are closed, so that no client waits out its timeout. */
    public synchronized void heal() {
        refusing = false;
        rules.clear();
        links.forEach(BucketLink::closeIfSilent);
    }

    /** All since the start or {@link #forgetRequests()}, in order, also those that a fault has hit. */
    public List<BucketRequest> requests() {
        return List.copyOf(requests);
    }

    public long count(Predicate<BucketRequest> which) {
        return requests.stream().filter(which).count();
    }

    public void forgetRequests() {
        requests.clear();
    }

    @Override
    public void close() {
        FaultProxy.closeQuietly(listener);
        refuse();
    }

    /** Under the lock, so that {@link #heal()} misses no link that is about to fall silent. */
    synchronized Fate admit(BucketLink link, HttpHead head) {
        BucketRequest request = BucketRequest.of(head, bucket, prefix);
        requests.add(request);
        Fate fate = rules.stream()
                .filter(rule -> rule.which().test(request))
                .map(Rule::fate)
                .findFirst()
                .orElse(Fate.PASS);
        link.begin(fate);
        return fate;
    }

    Duration currentDelay() {
        return delay;
    }

    void forget(BucketLink link) {
        links.remove(link);
    }

    private void acceptLinks() {
        while (!listener.isClosed()) {
            try {
                link(listener.accept());
            } catch (IOException expected) {
                // The proxy is closing, or a client has left at once.
            }
        }
    }

    private synchronized void link(Socket client) throws IOException {
        if (refusing) {
            client.close();
            return;
        }
        BucketLink link = new BucketLink(this, client);
        links.add(link);
        FaultProxy.spawn(() -> link.run(targetPort));
    }
}
