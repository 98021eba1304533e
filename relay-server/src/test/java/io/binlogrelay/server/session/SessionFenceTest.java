package io.binlogrelay.server.session;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.api.Test;

class SessionFenceTest {
    private final SessionFence fence = new SessionFence();

    @Test
    void aNewerSessionFencesTheOlderEvenUnderTheSameNumber() {
        SessionId older = fence.admit(1);
        assertThat(older.isLive()).isTrue();

        SessionId newer = fence.admit(1);

        assertThat(older.isLive()).isFalse();
        assertThat(newer.isLive()).isTrue();
    }

    @Test
    void theEndOfAnOlderSessionLeavesItsSuccessorLive() {
        SessionId older = fence.admit(1);
        SessionId newer = fence.admit(2);

        older.fence();

        assertThat(newer.isLive()).isTrue();
    }

    @Test
    void aFencedIdIsNeverLiveAgain() {
        SessionId older = fence.admit(1);
        SessionId newer = fence.admit(2);

        newer.fence();

        assertThat(older.isLive()).isFalse();
        assertThat(newer.isLive()).isFalse();
        assertThat(fence.admit(3).isLive()).isTrue();
    }

    @Test
    void anotherPeersSessionFencesNothing() {
        SessionId mine = fence.admit(7);

        new SessionFence().admit(8);

        assertThat(mine.isLive()).isTrue();
        assertThat(mine.number()).isEqualTo(7);
        assertThat(mine).hasToString("7");
    }
}
