package io.binlogrelay.server.downstream.login;

import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;

/**
 * Decides which connections may stay, and when each gets its greeting. Thread-safe.
 *
 * <pre>
 * waiting --turn comes--> running --turn runs out, or refused--> overdue
 *                            '-------------> logged in <------------'
 * </pre>
 *
 * Only so many logins have a turn at once, so that a storm of them cannot take the event loops away from running
 * streams. A turn is short, since a silent client costs no CPU and must not hold up those behind it; its login goes on
 * as overdue. At the connection limit, the login that has been overdue the longest is closed to make room, so half-open
 * logins cannot keep real ones out either.
 */
final class Admission {
    /** Called on any thread, under the lock. So each method only posts a task or closes the connection. */
    interface Applicant {
        void turnCame();

        void displaced();
    }

    /** How long a login must have been overdue before it is displaced. A real one on a slow link takes less. */
    static final long PATIENCE_NANOS = TimeUnit.SECONDS.toNanos(1);

    private final int maxConnections;
    private final int maxRunning;
    private final LongSupplier nanoTime;
    private final Set<Applicant> waiting = new LinkedHashSet<>();
    private final Set<Applicant> running = new HashSet<>();
    private final Map<Applicant, Long> overdueSinceNanos = new LinkedHashMap<>();
    private int loggedIn;

    Admission(int maxConnections, int maxRunning, LongSupplier nanoTime) {
        this.maxConnections = maxConnections;
        this.maxRunning = maxRunning;
        this.nanoTime = nanoTime;
    }

    /** False if there is no room. */
    synchronized boolean enter(Applicant applicant) {
        if (waiting.size() + running.size() + overdueSinceNanos.size() + loggedIn >= maxConnections && !displaceOne()) {
            return false;
        }
        waiting.add(applicant);
        giveTurns();
        return true;
    }

    synchronized void endTurn(Applicant applicant) {
        if (running.remove(applicant)) {
            overdueSinceNanos.put(applicant, nanoTime.getAsLong());
            giveTurns();
        }
    }

    /** False if the applicant was displaced meanwhile. After true, its place is freed by {@link #logOut}. */
    synchronized boolean logIn(Applicant applicant) {
        boolean present = leave(applicant);
        if (present) {
            loggedIn++;
        }
        return present;
    }

    synchronized void logOut() {
        loggedIn--;
    }

    /** For an applicant that has not logged in. Returns whether it still had a place. */
    synchronized boolean leave(Applicant applicant) {
        boolean present =
                running.remove(applicant) || waiting.remove(applicant) || overdueSinceNanos.remove(applicant) != null;
        giveTurns();
        return present;
    }

    private void giveTurns() {
        while (running.size() < maxRunning && !waiting.isEmpty()) {
            Applicant next = waiting.iterator().next();
            waiting.remove(next);
            running.add(next);
            next.turnCame();
        }
    }

    private boolean displaceOne() {
        if (overdueSinceNanos.isEmpty()) {
            return false;
        }
        Map.Entry<Applicant, Long> oldest =
                overdueSinceNanos.entrySet().iterator().next();
        if (nanoTime.getAsLong() - oldest.getValue() < PATIENCE_NANOS) {
            return false;
        }
        Applicant displaced = oldest.getKey();
        overdueSinceNanos.remove(displaced);
        displaced.displaced();
        return true;
    }
}
