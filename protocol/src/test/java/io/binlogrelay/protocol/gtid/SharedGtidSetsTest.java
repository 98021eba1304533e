package io.binlogrelay.protocol.gtid;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.LongHistory;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;

class SharedGtidSetsTest {
    private static final int UUIDS = 3000;
    private static final long ONE_SET_BYTES = 120L * UUIDS;

    @Test
    void equalSetsAreKeptOnce() {
        SharedGtidSets sets = new SharedGtidSets(ONE_SET_BYTES);
        GtidSet first = sets.acquire(history(1, 5));

        assertThat(sets.acquire(history(1, 5))).isSameAs(first);
        assertThat(sets.heapBytes()).isEqualTo(ONE_SET_BYTES);
    }

    @Test
    void aSetThatDiffersInOneUuidCostsAReferenceForEach() {
        SharedGtidSets sets = new SharedGtidSets(2 * ONE_SET_BYTES);
        GtidSet first = sets.acquire(history(1, 5));

        GtidSet further = sets.acquire(history(1, 6));

        assertThat(further).isEqualTo(history(1, 6));
        assertThat(further.sources).isSameAs(first.sources);
        assertThat(further.bounds[1]).isSameAs(first.bounds[1]);
        assertThat(sets.heapBytes()).isEqualTo(ONE_SET_BYTES + 4 * UUIDS + 32);
    }

    @Test
    void aBaseCountsUntilTheLastSetThatUsesItIsGone() {
        SharedGtidSets sets = new SharedGtidSets(ONE_SET_BYTES * 3 / 2);
        GtidSet base = sets.acquire(history(1, 5));
        GtidSet similar = sets.acquire(history(1, 6));

        sets.release(base);
        assertThat(sets.acquire(history(2, 5))).isNull();
        sets.release(similar);
        assertThat(sets.acquire(history(2, 5))).isNotNull();
    }

    @Test
    void aSetAloneOrASmallOneAlwaysFits() {
        SharedGtidSets sets = new SharedGtidSets(1);

        assertThat(sets.acquire(history(1, 5))).isNotNull();
        assertThat(sets.acquire(GtidSet.parse(new UUID(7, 7) + ":1-9"))).isNotNull();
        assertThat(sets.acquire(history(1, 6))).isNull();
    }

    @Test
    void sharingChangesNoSetAndReleasingAllFreesAll() {
        Random random = new Random(1);
        SharedGtidSets sets = new SharedGtidSets(Long.MAX_VALUE);
        List<GtidSet> held = new ArrayList<>();
        for (int round = 0; round < 2000; round++) {
            GtidSet.Builder builder = new GtidSet.Builder();
            int family = random.nextInt(6);
            for (int i = 0; i < 60; i++) {
                if (random.nextInt(60) > 0) {
                    GtidSource source = new GtidSource(new UUID(family, i), random.nextInt(90) == 0 ? "tag" : "");
                    builder.add(source, 1, random.nextInt(60) == 0 ? 3 : 2);
                }
            }
            GtidSet set = builder.build();
            byte[] asked = set.encode();
            held.add(sets.acquire(set));
            assertThat(held.get(held.size() - 1).encode()).isEqualTo(asked);
            if (random.nextBoolean()) {
                sets.release(held.remove(random.nextInt(held.size())));
            }
        }

        held.forEach(sets::release);

        assertThat(sets.heapBytes()).isZero();
    }

    /** The first uuid is the one that is written to. */
    private static GtidSet history(int family, long lastNumber) {
        return LongHistory.of(family, UUIDS).union(GtidSet.parse(new UUID(family, 0) + ":1-" + lastNumber));
    }
}
