package io.binlogrelay.it.proxy;

import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Position;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;

/** Cuts a proxy's dump after each event of a transaction, the first time that the event passes. */
public final class CutAtEveryEvent {
    private final FaultProxy proxy;
    private final Predicate<Event> wanted;
    private final Set<Position> cuts = ConcurrentHashMap.newKeySet();

    public CutAtEveryEvent(FaultProxy proxy, Predicate<Event> wanted) {
        this.wanted = wanted;
        this.proxy = proxy;
        arm();
    }

    /** The ends of the events that have been cut after. */
    public Set<Position> cuts() {
        return Set.copyOf(cuts);
    }

    private void arm() {
        proxy.cut(At.after(this::isNew));
    }

    private boolean isNew(Event event) {
        boolean isNew = event.logPos() != 0 && !event.type().isControl() && wanted.test(event) && cuts.add(event.end());
        if (isNew) {
            arm();
        }
        return isNew;
    }
}
