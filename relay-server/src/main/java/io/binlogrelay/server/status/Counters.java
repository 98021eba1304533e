package io.binlogrelay.server.status;

import static java.util.Objects.requireNonNull;

import java.util.EnumMap;
import java.util.Map;
import java.util.concurrent.atomic.LongAdder;

/** The values of every {@link Counter}. Thread-safe. */
public final class Counters {
    private final Map<Counter, LongAdder> values = new EnumMap<>(Counter.class);

    public Counters() {
        for (Counter counter : Counter.values()) {
            values.put(counter, new LongAdder());
        }
    }

    public void increment(Counter counter) {
        add(counter, 1);
    }

    public void add(Counter counter, long amount) {
        requireNonNull(values.get(counter)).add(amount);
    }

    public Map<Counter, Long> snapshot() {
        Map<Counter, Long> sums = new EnumMap<>(Counter.class);
        values.forEach((counter, value) -> sums.put(counter, value.sum()));
        return sums;
    }

    public long get(Counter counter) {
        return requireNonNull(values.get(counter)).sum();
    }
}
