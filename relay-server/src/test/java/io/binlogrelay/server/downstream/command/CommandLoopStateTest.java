package io.binlogrelay.server.downstream.command;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.statemachine.LegalMoves;
import java.util.List;
import org.junit.jupiter.api.Test;

class CommandLoopStateTest {
    @Test
    void commandsRunOneAtATimeAndNoneAfterADump() {
        assertThat(LegalMoves.of(List.of(CommandLoop.State.values()))).isEqualTo("""
                IDLE: RUNNING CLOSING
                RUNNING: IDLE DUMPING CLOSING
                DUMPING: CLOSING
                CLOSING: CLOSING
                """);
    }
}
