package io.binlogrelay.server.retention;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.retention.PurgePlan.Limit;
import io.binlogrelay.server.retention.PurgePolicy.Allowed;
import io.binlogrelay.server.retention.PurgePolicy.Obstacle;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Optional;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class PurgePolicyTest {
    private static final Instant NOW = Instant.parse("2026-03-10T00:00:00Z");
    private static final long PLENTY = 1_000_000;

    /** Five files of 100 bytes in two generations, whose names do not sort by age. */
    private static final List<PurgePolicy.File> FILES = List.of(
            closed("zzz.000008", 9),
            closed("zzz.000009", 7),
            closed("zz-0002-b.000001", 5),
            closed("zz-0002-b.000002", 3),
            new PurgePolicy.File("zz-0002-b.000003", 100, null));

    @Test
    void withoutLimitsKeepsEverything() {
        assertThat(plan(limits(null, null, null), 0).fileCount()).isZero();
    }

    @Test
    void ageRemovesOldestFirstAcrossGenerationsButNeverTheActiveFile() {
        assertThat(plan(limits(null, 4, null), PLENTY))
                .isEqualTo(new PurgePlan(3, Limit.MAX_AGE, List.of(), Optional.empty(), Optional.empty()));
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

        assertThat(plan).isEqualTo(new PurgePlan(1, Limit.MAX_AGE, List.of(), Optional.empty(), Optional.of("slow")));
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
        List<PurgePolicy.File> files = List.of(
                new PurgePolicy.File("a", 1, null),
                closed("b", 9),
                closed("c", 0),
                closed("d", 9),
                new PurgePolicy.File("e", 1, null));

        assertThat(PurgePolicy.plan(
                                limits(null, 1, null),
                                files,
                                files.size() - 1,
                                List.of(),
                                PLENTY,
                                NOW,
                                wanted -> wanted)
                        .fileCount())
                .isEqualTo(2);
    }

    @Test
    void cutsOffNobodyInAFileThatTheStoreCannotDoWithout() {
        PurgePlan plan = PurgePolicy.plan(
                limits(1L, null, null), FILES, 2, List.of(at("slow", 3)), PLENTY, NOW, wanted -> wanted);

        assertThat(plan.fileCount()).isEqualTo(2);
        assertThat(plan.cutOff()).isEmpty();
    }

    @Test
    void sizeOverridesConsumersAndNamesThem() {
        assertThat(plan(limits(300L, 1, null), PLENTY, at("slow", 1), at("safe", 2)))
                .isEqualTo(new PurgePlan(2, Limit.MAX_SIZE, List.of("slow"), Optional.empty(), Optional.of("safe")));
        assertThat(plan(limits(299L, null, null), PLENTY).fileCount()).isEqualTo(3);
        assertThat(plan(limits(500L, null, null), PLENTY).fileCount()).isZero();
    }

    @Test
    void theDiskFloorRemovesJustEnough() {
        assertThat(plan(limits(400L, null, 1000L), 850, at("slow", 0)))
                .isEqualTo(new PurgePlan(2, Limit.MIN_FREE_DISK, List.of("slow"), Optional.empty(), Optional.empty()));
        assertThat(plan(limits(null, null, 1000L), 1000).fileCount()).isZero();
    }

    @Test
    void aLimitThatOnlyTheActiveFileCouldMeetIsReported() {
        assertThat(plan(limits(99L, null, null), PLENTY))
                .isEqualTo(new PurgePlan(4, Limit.MAX_SIZE, List.of(), Optional.of(Limit.MAX_SIZE), Optional.empty()));
    }

    @ParameterizedTest(name = "{0} wanted, consumer in file {1}: {2} go, {3}")
    @CsvSource({
        "0, , 0, NONE",
        "0, 0, 0, NONE",
        "4, , 4, NONE",
        "5, , 4, ACTIVE_FILE",
        "2, 2, 2, NONE",
        "3, 2, 2, CONSUMER",
        "3, 0, 0, CONSUMER",
        "5, 3, 3, CONSUMER",
        "5, 4, 4, ACTIVE_FILE"
    })
    void aPurgeStopsAtTheActiveFileAndAtAConsumer(int wanted, Integer consumerFile, int count, Obstacle obstacle) {
        List<ConsumerPosition> consumers = consumerFile == null ? List.of() : List.of(at("reader", consumerFile));

        assertThat(PurgePolicy.allowed(wanted, FILES, consumers)).isEqualTo(new Allowed(count, obstacle));
    }

    @Test
    void aPurgeIgnoresADumpThatHasNoFileYetAndAcceptsAnEmptyStore() {
        assertThat(PurgePolicy.allowed(2, FILES, List.of(new ConsumerPosition("starting", "", 0))))
                .isEqualTo(new Allowed(2, Obstacle.NONE));
        assertThat(PurgePolicy.allowed(0, List.of(), List.of())).isEqualTo(new Allowed(0, Obstacle.NONE));
    }

    @ParameterizedTest
    @CsvSource({"10, 0", "9, 0", "8, 1", "5, 2", "0, 4"})
    void aFileClosedAtTheVeryTimeIsNotBeforeIt(int daysAgo, int count) {
        assertThat(PurgePolicy.closedBefore(FILES, NOW.minus(Duration.ofDays(daysAgo))))
                .isEqualTo(count);
    }

    private static PurgePlan plan(Retention limits, long freeBytes, ConsumerPosition... consumers) {
        return PurgePolicy.plan(limits, FILES, FILES.size() - 1, List.of(consumers), freeBytes, NOW, wanted -> wanted);
    }

    private static Retention limits(Long maxBytes, Integer maxDays, Long minFreeBytes) {
        return new Retention(maxBytes, maxDays == null ? null : Duration.ofDays(maxDays), minFreeBytes, Duration.ZERO);
    }

    private static PurgePolicy.File closed(String name, int daysAgo) {
        return new PurgePolicy.File(name, 100, NOW.minus(Duration.ofDays(daysAgo)));
    }

    private static ConsumerPosition at(String consumer, int file) {
        return new ConsumerPosition(consumer, FILES.get(file).name(), 0);
    }
}
