package io.binlogrelay.server.limits;

import com.github.benmanes.caffeine.cache.Cache;
import com.github.benmanes.caffeine.cache.Caffeine;
import java.net.InetAddress;
import java.time.Duration;
import java.util.function.LongSupplier;

/**
 * Slows the refusals to an address that keeps failing. Only refusals wait: a good login from the same address, which
 * may be a NAT's, is never held back. Thread-safe.
 */
public final class LoginThrottle {
    private static final int FREE_FAILURES = 3;
    private static final long FIRST_DELAY_MS = 100;
    private static final long MAX_DELAY_MS = 3000;

    /** @param count failures from the address since it last went a minute without one */
    public record Failure(long count) {
        public long delayMs() {
            long doublings = Math.min(count - FREE_FAILURES - 1, 10);
            return doublings < 0 ? 0 : Math.min(FIRST_DELAY_MS << doublings, MAX_DELAY_MS);
        }
    }

    private final Cache<InetAddress, Long> failures;

    public LoginThrottle(LongSupplier nanoTime) {
        failures = Caffeine.newBuilder()
                .maximumSize(10_000)
                .expireAfterWrite(Duration.ofMinutes(1))
                .ticker(nanoTime::getAsLong)
                .build();
    }

    public Failure failed(InetAddress address) {
        return new Failure(failures.asMap().merge(address, 1L, Long::sum));
    }
}
