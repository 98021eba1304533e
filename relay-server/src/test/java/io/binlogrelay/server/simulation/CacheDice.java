package io.binlogrelay.server.simulation;

import java.lang.reflect.Field;
import java.util.concurrent.ThreadLocalRandom;

/**
 * Makes evictions from a small cache depend on the seed alone. Caffeine now and then decides one with
 * {@link ThreadLocalRandom}, which offers no way to seed it.
 */
final class CacheDice {
    private CacheDice() {}

    /** For the caller's thread. */
    static void seed(long seed) {
        // Its first use on a thread sets a seed of its own.
        ThreadLocalRandom.current().nextInt();
        try {
            Class<?> type = Class.forName("sun.misc.Unsafe");
            Field instance = type.getDeclaredField("theUnsafe");
            instance.setAccessible(true);
            Object unsafe = instance.get(null);
            Object offset = type.getMethod("objectFieldOffset", Field.class)
                    .invoke(unsafe, Thread.class.getDeclaredField("threadLocalRandomSeed"));
            type.getMethod("putLong", Object.class, long.class, long.class)
                    .invoke(unsafe, Thread.currentThread(), offset, seed);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException("this JDK keeps the seed of ThreadLocalRandom elsewhere", e);
        }
    }
}
