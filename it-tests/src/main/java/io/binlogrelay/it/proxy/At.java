package io.binlogrelay.it.proxy;

import io.binlogrelay.it.wire.Event;
import java.util.function.BiPredicate;
import java.util.function.Predicate;

/**
 * A place in a dump stream. Packets are the events of one dump counted from 1, fake Rotates and heartbeats included.
 * A predicate sees only the first 16 MiB of a larger event.
 */
public final class At {
    enum Edge {
        BEFORE,
        INSIDE,
        AFTER
    }

    private final Edge edge;
    private final BiPredicate<Integer, Event> test;

    private At(Edge edge, BiPredicate<Integer, Event> test) {
        this.edge = edge;
        this.test = test;
    }

    public static At before(Predicate<Event> event) {
        return new At(Edge.BEFORE, (number, seen) -> event.test(seen));
    }

    /** When half of the event's first packet has been delivered. */
    public static At inside(Predicate<Event> event) {
        return new At(Edge.INSIDE, (number, seen) -> event.test(seen));
    }

    public static At after(Predicate<Event> event) {
        return new At(Edge.AFTER, (number, seen) -> event.test(seen));
    }

    public static At beforePacket(int n) {
        return new At(Edge.BEFORE, (number, seen) -> number == n);
    }

    public static At afterPacket(int n) {
        return new At(Edge.AFTER, (number, seen) -> number == n);
    }

    boolean matches(Edge now, int number, Event event) {
        return edge == now && test.test(number, event);
    }
}
