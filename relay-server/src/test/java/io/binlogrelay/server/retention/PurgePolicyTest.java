package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.RelayConfig.Retention;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;

class PurgePolicyTest {
    private static final Instant NOW = Instant.parse("2026-03-10T00:00:00Z");
    private static final long PLENTY = 1_000_000;

    /** Five files of 100 bytes in two generations, whose names do not sort by age. */
    private static final List<PurgePlan.File> FILES = List.of(
            closed("zzz.000008", 9),
            closed("zzz.000009", 7),
            closed("zz-0002-b.000001", 5),
            closed("zz-0002-b.000002", 3),
            new PurgePlan.File("zz-0002-b.000003", 100, null));

    @Test
    void withoutLimitsKeepsEverything() {
        assertThat(plan(limits(null, null, null), 0).fileCount()).isZero();
    }

    @Test
    void ageRemovesOldestFirstAcrossGenerationsButNeverTheActiveFile() {
        assertThat(plan(limits(null, 4, null), PLENTY))
                .isEqualTo(new PurgePlan(3, "max_age", List.of(), Optional.empty(), Optional.empty()));
        assertThat(plan(limits(null, 1, null), PLENTY).fileCount()).isEqualTo(4);
    }

    @Test
    void ageStopsAtTheSlowestConsumer() {
        PurgePlan plan = plan(
                limits(null, 1, null),
                PLENTY,
                at("fast", 4),
                at("slow", 1),
                new ConsumerPosition("gone", "zzz.000001", 0));

        assertThat(plan).isEqualTo(new PurgePlan(1, "max_age", List.of(), Optional.empty(), Optional.of("slow")));
    }

    @Test
    void ageSparesWhatMayStillBeInFlight() {
        assertThat(plan(
                                limits(null, 1, null),
                                PLENTY,
                                new ConsumerPosition("stalled", FILES.get(4).name(), 101))
                        .fileCount())
                .isEqualTo(2);
    }

    @Test
    void aFileOfUnknownAgeGoesWithTheNextOldOneAndAYoungOneStopsTheRest() {
        List<PurgePlan.File> files = List.of(
                new PurgePlan.File("a", 1, null),
                closed("b", 9),
                closed("c", 0),
                closed("d", 9),
                new PurgePlan.File("e", 1, null));

        assertThat(PurgePlan.make(limits(null, 1, null), files, List.of(), PLENTY, NOW)
                        .fileCount())
                .isEqualTo(2);
    }

    @Test
    void sizeOverridesConsumersAndNamesThem() {
        assertThat(plan(limits(300L, 1, null), PLENTY, at("slow", 1), at("safe", 2)))
                .isEqualTo(new PurgePlan(2, "max_size", List.of("slow"), Optional.empty(), Optional.of("safe")));
        assertThat(plan(limits(299L, null, null), PLENTY).fileCount()).isEqualTo(3);
        assertThat(plan(limits(500L, null, null), PLENTY).fileCount()).isZero();
    }

    @Test
    void theDiskFloorRemovesJustEnough() {
        assertThat(plan(limits(400L, null, 1000L), 850, at("slow", 0)))
                .isEqualTo(new PurgePlan(2, "min_free_disk", List.of("slow"), Optional.empty(), Optional.empty()));
        assertThat(plan(limits(null, null, 1000L), 1000).fileCount()).isZero();
    }

    @Test
    void aLimitThatOnlyTheActiveFileCouldMeetIsReported() {
        assertThat(plan(limits(99L, null, null), PLENTY))
                .isEqualTo(new PurgePlan(4, "max_size", List.of(), Optional.of("max_size"), Optional.empty()));
    }

    private static PurgePlan plan(Retention limits, long freeBytes, ConsumerPosition... bookmarks) {
        return PurgePlan.make(limits, FILES, List.of(bookmarks), freeBytes, NOW);
    }

    private static Retention limits(Long maxBytes, Integer maxDays, Long minFreeBytes) {
        return new Retention(maxBytes, maxDays == null ? null : Duration.ofDays(maxDays), minFreeBytes, Duration.ZERO);
    }

    private static PurgePlan.File closed(String name, int daysAgo) {
        return new PurgePlan.File(name, 100, NOW.minus(Duration.ofDays(daysAgo)));
    }

    private static ConsumerPosition at(String consumer, int file) {
        return new ConsumerPosition(consumer, FILES.get(file).name(), 0);
    }
}
