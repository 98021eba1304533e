package io.binlogrelay.server.statemachine;

import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.List;

/** Tries every move of a state machine. */
public final class LegalMoves {
    private LegalMoves() {}

    /** One line for each state, with the states that it may move to. Every other move has thrown. */
    public static <S extends MachineState<S>> String of(List<S> states) {
        StringBuilder table = new StringBuilder();
        for (S from : states) {
            table.append(name(from)).append(':');
            for (S to : states) {
                if (from.mayBecome(to)) {
                    table.append(' ').append(name(from.moveTo(to)));
                } else {
                    assertThatThrownBy(() -> from.moveTo(to)).isInstanceOf(IllegalStateException.class);
                }
            }
            table.append('\n');
        }
        return table.toString();
    }

    private static String name(Object state) {
        return state instanceof Enum<?> constant
                ? constant.name()
                : state.getClass().getSimpleName();
    }
}
