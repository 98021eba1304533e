package io.binlogrelay.server.downstream.login;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.statemachine.LegalMoves;
import java.util.List;
import org.junit.jupiter.api.Test;

class LoginStageTest {
    @Test
    void aLoginOnlyMovesForward() {
        assertThat(LegalMoves.of(List.<LoginStage>of(
                        new LoginStage.Waiting(),
                        new LoginStage.Greeted(null),
                        new LoginStage.Switched(null, null),
                        new LoginStage.Over())))
                .isEqualTo("""
                Waiting: Greeted Over
                Greeted: Switched Over
                Switched: Over
                Over: Over
                """);
    }
}
