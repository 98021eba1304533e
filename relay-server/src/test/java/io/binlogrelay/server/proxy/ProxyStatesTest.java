package io.binlogrelay.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.statemachine.LegalMoves;
import java.util.List;
import org.junit.jupiter.api.Test;

class ProxyStatesTest {
    @Test
    void aSourceSessionAwaitsOneReplyAtATime() {
        assertThat(LegalMoves.of(List.<SourceSession.State>of(
                        new SourceSession.Idle(),
                        new SourceSession.AwaitingReply(null, null, null),
                        new SourceSession.Closed())))
                .isEqualTo("""
                Idle: AwaitingReply Closed
                AwaitingReply: Idle Closed
                Closed:
                """);
    }

    @Test
    void nothingFollowsTheEndOfAReply() {
        assertThat(LegalMoves.of(List.of(ReplyTracker.Expecting.values()))).isEqualTo("""
                RESULT: RESULT COLUMN NOTHING
                COLUMN: COLUMN END_OF_COLUMNS ROW NOTHING
                END_OF_COLUMNS: RESULT ROW NOTHING
                ROW: RESULT ROW NOTHING
                PREPARED: DEFINITION NOTHING
                DEFINITION: DEFINITION NOTHING
                NOTHING:
                """);
    }
}
