package io.binlogrelay.it.bench;

import java.util.List;
import java.util.function.Function;
import java.util.function.ToDoubleFunction;

/** What one contender did in each round. */
record Rounds<T>(List<T> results) {
    <U> Rounds<U> map(Function<T, U> part) {
        return new Rounds<>(results.stream().map(part).toList());
    }

    Figure of(ToDoubleFunction<T> measure) {
        double[] sorted = results.stream().mapToDouble(measure).sorted().toArray();
        return new Figure(sorted[sorted.length / 2], sorted[0], sorted[sorted.length - 1]);
    }
}
