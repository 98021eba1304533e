package io.binlogrelay.server.simulation;

import java.util.EnumMap;
import java.util.Map;
import java.util.TreeMap;

/** What some runs have met: the faults that struck, and the other things that runs are meant to reach. */
final class Tally {
    final Map<Fault, Long> faults = new EnumMap<>(Fault.class);
    final Map<String, Long> reached = new TreeMap<>();

    void add(Tally other) {
        other.faults.forEach((fault, count) -> faults.merge(fault, count, Long::sum));
        other.reached.forEach((what, count) -> reached.merge(what, count, Long::sum));
    }

    long faultCount() {
        return faults.values().stream().mapToLong(Long::longValue).sum();
    }

    @Override
    public String toString() {
        return "%d injected faults: %s%nAlso reached: %s".formatted(faultCount(), faults, reached);
    }
}
