package io.binlogrelay.server.upstream.failure;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.index.BinlogFault;
import java.io.IOException;
import java.time.Duration;
import java.util.UUID;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class RetryPolicyTest {
    private static final Position END = new Position("binlog.000002", 900);
    private static final SyncFailure LINK = SyncFailure.linkLost("cut");

    private final RetryPolicy policy = new RetryPolicy(Duration.ofSeconds(1), new UUID(1, 2));

    static Stream<Arguments> secondFailure() {
        SyncFailure bytes = SyncFailure.diverged(Divergence.OTHER_BYTES, END, "some words");
        SyncFailure full = SyncFailure.ofStore(new IOException("No space left on device"));
        SyncFailure bug = SyncFailure.of(new NullPointerException("made up by a test"));
        SyncFailure memory = SyncFailure.of(new OutOfMemoryError("made up by a test"));
        return Stream.of(
                arguments("a lost link twice", LINK, LINK, false),
                arguments("a full disk twice", full, full, false),
                arguments("a loop twice", SyncFailure.loop(), SyncFailure.loop(), false),
                arguments("an unfit source twice", SyncFailure.unfit("behind"), SyncFailure.unfit("behind"), false),
                arguments("no memory twice", memory, memory, false),
                arguments("an unusable source", LINK, SyncFailure.unusable("MariaDB"), true),
                arguments("a divergence once", LINK, bytes, false),
                arguments("a divergence twice", bytes, bytes, true),
                arguments(
                        "the same in other words",
                        bytes,
                        SyncFailure.diverged(Divergence.OTHER_BYTES, END, "other words"),
                        true),
                arguments(
                        "another in the same words",
                        bytes,
                        SyncFailure.diverged(Divergence.OTHER_FILE, END, "some words"),
                        false),
                arguments("broken bytes twice", brokenAt(900), brokenAt(900), true),
                arguments("broken bytes at two places", brokenAt(900), brokenAt(950), false),
                arguments("a bug once", LINK, bug, false),
                arguments("a bug twice", bug, bug, true));
    }

    @ParameterizedTest(name = "{0}")
    @MethodSource
    void secondFailure(String situation, SyncFailure first, SyncFailure second, boolean halts) {
        assertThat(policy.mustHalt(first, END, 0)).isFalse();
        assertThat(policy.mustHalt(second, END, 0)).isEqualTo(halts);
    }

    @Test
    void aFaultIsNoRepeatIfTheStoreGrewOrAnotherCameBetween() {
        Position later = new Position(END.file(), 1000);

        assertThat(policy.mustHalt(brokenAt(2000), END, 0)).isFalse();
        assertThat(policy.mustHalt(brokenAt(2000), later, 0)).isFalse();
        assertThat(policy.mustHalt(LINK, later, 0)).isFalse();
        assertThat(policy.mustHalt(brokenAt(2000), later, 0)).isFalse();
        policy.reset();
        assertThat(policy.mustHalt(brokenAt(2000), later, 0)).isTrue();
    }

    @Test
    void afterAHaltTheSameFaultGetsTwoTriesAgain() {
        assertThat(Stream.generate(() -> policy.mustHalt(brokenAt(900), END, 0)).limit(4))
                .containsExactly(false, true, false, true);
    }

    @Test
    void aBugThatSoonComesAgainHaltsAlthoughTheStoreGrows() {
        SyncFailure bug = SyncFailure.of(new NullPointerException("made up by a test"));
        SyncFailure another = SyncFailure.of(new IllegalStateException("made up by a test"));
        long minute = Duration.ofMinutes(1).toNanos();

        assertThat(policy.mustHalt(another, new Position(END.file(), 1000), 0)).isFalse();
        assertThat(policy.mustHalt(bug, new Position(END.file(), 2000), minute)).isFalse();
        assertThat(policy.mustHalt(bug, new Position(END.file(), 3000), 11 * minute))
                .isFalse();
        policy.reset();
        assertThat(policy.mustHalt(bug, new Position(END.file(), 4000), 20 * minute))
                .isTrue();
    }

    @Test
    void onlyFourSessionsFollowEachOtherWithoutAPause() {
        assertThat(Stream.generate(policy::mayFollowAtOnce).limit(6))
                .containsExactly(true, true, true, true, false, false);
        policy.reset();
        assertThat(policy.mayFollowAtOnce()).isTrue();
    }

    @Test
    void pausesDoubleUpToTheLimitAndStartOverAfterAReset() {
        for (long millis : new long[] {100, 200, 400, 800, 1000, 1000}) {
            assertThat(policy.nextPauseNanos()).isBetween(millis * 500_000, millis * 1_000_000);
        }
        policy.reset();
        assertThat(policy.nextPauseNanos()).isLessThanOrEqualTo(100_000_000);
    }

    private static SyncFailure brokenAt(long offset) {
        return SyncFailure.ofStore(new BinlogFault(END.file(), offset, "the event fails its checksum"));
    }
}
