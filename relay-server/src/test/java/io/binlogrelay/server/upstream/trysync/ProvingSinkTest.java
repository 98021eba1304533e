package io.binlogrelay.server.upstream.trysync;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.statemachine.LegalMoves;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProvingSinkTest {
    @Test
    void nothingIsAppendedBeforeAFileIsNamedAndProven() {
        assertThat(LegalMoves.of(List.of(ProvingSink.Phase.values()))).isEqualTo("""
                AWAITING_FILE: PROVING DONE
                PROVING: APPENDING DONE
                APPENDING:
                DONE:
                """);
    }
}
