package io.binlogrelay.server.reason;

import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.function.Function;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/** A failure and its causes, the outermost first. */
public final class Causes {
    /** Causes can form a ring. */
    private static final int MAX_CAUSES = 16;

    private final List<Throwable> chain;

    private Causes(List<Throwable> chain) {
        this.chain = chain;
    }

    public static Causes of(Throwable failure) {
        return of(failure, Throwable::getCause);
    }

    /** For a library that keeps a cause in a place of its own. */
    public static Causes of(Throwable failure, Function<Throwable, @Nullable Throwable> causeOf) {
        return new Causes(Stream.iterate(failure, Objects::nonNull, causeOf::apply)
                .limit(MAX_CAUSES)
                .toList());
    }

    public List<Throwable> all() {
        return chain;
    }

    public boolean has(Class<? extends Throwable> kind) {
        return first(kind).isPresent();
    }

    public <T extends Throwable> Optional<T> first(Class<T> kind) {
        return chain.stream().filter(kind::isInstance).map(kind::cast).findFirst();
    }
}
