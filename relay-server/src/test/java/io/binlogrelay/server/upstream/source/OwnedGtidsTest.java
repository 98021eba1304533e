package io.binlogrelay.server.upstream.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import io.binlogrelay.protocol.gtid.GtidSet;
import org.junit.jupiter.api.Test;

class OwnedGtidsTest {
    private static final String ONE = "11111111-1111-1111-1111-111111111111";
    private static final String TWO = "22222222-2222-2222-2222-222222222222";

    /** As MySQL 8.4.2 and 9.6.0 print it while six connections have each set gtid_next. */
    @Test
    void aThreadIdRunsIntoTheNextUuid() {
        String owned = ONE + ":1#8:7#9" + ONE + ":tg:5#12:4#11" + TWO + ":3#14" + TWO + ":abcdef12:9#13";

        assertThat(OwnedGtids.parse(owned)).isEqualTo(GtidSet.parse(ONE + ":1:7:tg:4-5," + TWO + ":3:abcdef12:9"));
    }

    @Test
    void takesCommasAndAGtidWithTwoOwners() {
        assertThat(OwnedGtids.parse(ONE + ":1#8:1#4294967295,\n" + TWO + ":3#14"))
                .isEqualTo(GtidSet.parse(ONE + ":1," + TWO + ":3"));
    }

    @Test
    void nothingOwnedIsEmptyAndOtherTextIsRefused() {
        assertThat(OwnedGtids.parse("")).isEqualTo(GtidSet.EMPTY);
        assertThatIllegalArgumentException().isThrownBy(() -> OwnedGtids.parse("none"));
    }
}
