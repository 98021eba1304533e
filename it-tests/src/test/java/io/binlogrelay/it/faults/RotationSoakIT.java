package io.binlogrelay.it.faults;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.MysqlVersion;
import java.util.Arrays;
import java.util.List;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Tag;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/**
 * A {@link RotationRun} for each version, with and without GTIDs. {@code -Dit.rotations=N} sets the count for all runs
 * together, and {@code -Dit.runs=5.7-on,8.4-off} leaves the other runs out.
 */
@Tag("soak")
class RotationSoakIT {
    private static final int ROTATIONS_PER_DISTURBANCE = 50;

    @AutoClose
    private final Lab lab = new Lab();

    static Stream<Arguments> runs() {
        String chosen = System.getProperty("it.runs", "");
        return Arrays.stream(MysqlVersion.values())
                .flatMap(version -> Stream.of("on", "off")
                        .filter(gtids ->
                                chosen.isEmpty() || List.of(chosen.split(",")).contains(version + "-" + gtids))
                        .map(gtids -> Arguments.of(version, gtids)));
    }

    @ParameterizedTest(name = "MySQL {0}, GTIDs {1}")
    @MethodSource("runs")
    @Timeout(value = 12, unit = TimeUnit.HOURS)
    void relayCarriesOnWhereverADirectReplicaDoes(MysqlVersion version, String gtids) {
        long seed = Long.getLong("it.seed", System.nanoTime());
        System.out.printf("To make the same choices again: -Dit.seed=%d -Dit.runs=%s-%s%n", seed, version, gtids);
        int rotations = (int) Math.ceil(Integer.getInteger("it.rotations", 10_000) / (double) runs().count());
        RotationRun run = new RotationRun(lab, version, gtids.equals("on"), seed);
        System.out.println(run.run(rotations, ROTATIONS_PER_DISTURBANCE));
    }
}
