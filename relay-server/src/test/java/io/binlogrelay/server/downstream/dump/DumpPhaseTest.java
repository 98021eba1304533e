package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.statemachine.LegalMoves;
import java.util.List;
import org.junit.jupiter.api.Test;

class DumpPhaseTest {
    @Test
    void aWaitLeadsBackToWorkOrToTheEnd() {
        assertThat(LegalMoves.of(List.of(DumpPhase.values()))).isEqualTo("""
                WORKING: AT_TAIL BLOCKED PARKED ENDED
                AT_TAIL: WORKING BLOCKED ENDED
                BLOCKED: WORKING ENDED
                PARKED: WORKING ENDED
                ENDED:
                """);
    }
}
