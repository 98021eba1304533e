package io.binlogrelay.it.wire;

import java.util.ArrayList;
import java.util.List;

/** A GTID event, anonymous or not, and the events up to the next one. */
public record Transaction(List<Event> events) {

    /** Groups a stream. Control events are left out, and so is a tail of a transaction at the stream's start. */
    public static List<Transaction> split(List<Event> stream) {
        List<List<Event>> groups = new ArrayList<>();
        for (Event event : stream) {
            if (event.type().startsTransaction()) {
                groups.add(new ArrayList<>());
            }
            if (!groups.isEmpty() && !event.type().isControl()) {
                groups.get(groups.size() - 1).add(event);
            }
        }
        return groups.stream().map(group -> new Transaction(List.copyOf(group))).toList();
    }

    /** Empty when anonymous. */
    public String gtid() {
        return events.get(0).gtid();
    }

    public Position start() {
        return events.get(0).start();
    }

    public Position end() {
        return events.get(events.size() - 1).end();
    }

    @Override
    public String toString() {
        return "%s at %s %s"
                .formatted(gtid(), start(), events.stream().map(Event::type).toList());
    }
}
