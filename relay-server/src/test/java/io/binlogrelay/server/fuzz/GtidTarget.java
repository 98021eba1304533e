package io.binlogrelay.server.fuzz;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.gtid.GtidSet;
import java.util.List;
import java.util.function.Supplier;

/** Both forms of a GTID set. What is accepted must survive both. */
final class GtidTarget implements Target {
    static final String TAGGED =
            "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1-7:9:t2:300,\nbbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:5";

    private static final GtidSet OTHER = GtidSet.parse(TAGGED);

    @Override
    public List<byte[]> seeds() {
        return List.of(
                TAGGED.getBytes(UTF_8),
                OTHER.encode(),
                GtidSet.parse(TAGGED.split(",")[1]).encode());
    }

    @Override
    public void run(byte[] input) {
        check(() -> GtidSet.decode(input, 0, input.length));
        check(() -> GtidSet.parse(new String(input, UTF_8)));
    }

    private static void check(Supplier<GtidSet> decoder) {
        GtidSet set;
        try {
            set = decoder.get();
        } catch (IllegalArgumentException refused) {
            return;
        }
        byte[] bytes = set.encode();
        assertThat(GtidSet.decode(bytes, 0, bytes.length)).isEqualTo(set);
        assertThat(GtidSet.parse(set.toString())).isEqualTo(set);
        assertThat(set.minus(OTHER).union(set.intersection(OTHER))).isEqualTo(set);
        assertThat(set.intersects(OTHER)).isEqualTo(!set.intersection(OTHER).isEmpty());
    }
}
