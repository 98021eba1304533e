package io.binlogrelay.server.fuzz;

import static org.assertj.core.api.Assertions.assertThatCode;

import java.io.IOException;
import java.util.HexFormat;
import java.util.List;
import java.util.Random;
import java.util.Set;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Keeps the targets in working order between soaks: each takes its seeds, and some blind changes of them. */
class FuzzerTest {
    static Set<String> targets() {
        return Fuzzer.TARGETS.keySet();
    }

    @ParameterizedTest
    @MethodSource("targets")
    void takesItsSeedsAndChangedCopies(String name) throws IOException {
        Target target = Fuzzer.TARGETS.get(name).get();
        List<byte[]> seeds = target.seeds();
        Random random = new Random(1);

        for (int i = 0; i < seeds.size() + 150; i++) {
            byte[] input = seeds.get(i % seeds.size()).clone();
            if (i >= seeds.size() && input.length > 0) {
                input[random.nextInt(input.length)] = (byte) random.nextInt();
            }
            assertThatCode(() -> target.run(input))
                    .as(() -> HexFormat.of().formatHex(input))
                    .doesNotThrowAnyException();
        }
    }
}
