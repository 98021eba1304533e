package io.binlogrelay.server.status;

import static io.binlogrelay.server.status.ClientEvent.FAILED_LOGIN;
import static io.binlogrelay.server.status.ClientEvent.FILES_SPARED;
import static io.binlogrelay.server.status.ClientEvent.REFUSED_DUMP;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class OperatorLogTest {
    private Instant now = Instant.parse("2026-03-01T12:00:00Z");
    private final OperatorLog log = new OperatorLog(() -> now);

    @Test
    void aStandingWarningEndsWhenItIsClearedOrReworded() {
        StandingWarning first = new StandingWarning(log);
        StandingWarning folded = new StandingWarning(log, ClientEvent.FILES_SPARED);
        log.warn("once");
        first.raise("a");
        first.raise("b");
        folded.raise("c");
        assertThat(log.recent())
                .filteredOn(entry -> entry.ended() == null)
                .extracting(OperatorLog.Entry::message)
                .containsExactly("c", "b", "once");

        first.clear();
        folded.clear();
        assertThat(log.recent())
                .hasSize(4)
                .filteredOn(entry -> entry.ended() == null)
                .extracting(OperatorLog.Entry::message)
                .containsExactly("once");
    }

    @Test
    void aLoopCostsOneLineAMinuteAndIsNewsAgainAfterAQuietOne() {
        for (int minute = 0; minute < 2; minute++) {
            for (int port = 0; port < 1000; port++) {
                log.warn(REFUSED_DUMP, "replica", "Refused port " + port);
            }
            passAMinute();
        }
        passAMinute();
        log.warn(REFUSED_DUMP, "replica", "Refused again");

        assertThat(messages())
                .containsExactly(
                        "Refused again",
                        "Refused port 999 (the latest of 1000 like it in the last minute)",
                        "Refused port 999 (the latest of 999 like it in the last minute)",
                        "Refused port 0");
    }

    @Test
    void aLoopDoesNotHideAnotherClient() {
        for (int i = 0; i < 1000; i++) {
            log.warn(REFUSED_DUMP, "looping", "Refused looping");
        }
        log.warn(REFUSED_DUMP, "other", "Refused other");

        assertThat(messages()).containsExactly("Refused other", "Refused looping");
    }

    @Test
    void changingNamesAreFoldedTooAndPushOutNoOtherKind() {
        log.error("The syncer has halted");
        log.warn(REFUSED_DUMP, "replica", "Refused replica");
        for (int minute = 0; minute < 10; minute++) {
            for (int i = 0; i < 100; i++) {
                log.warn(FAILED_LOGIN, minute + "/" + i, "Refused the login of " + i);
            }
            passAMinute();
        }

        assertThat(messages())
                .hasSize(12)
                .startsWith(
                        "Refused the login of 99 (the latest of 70 like it in the last minute)",
                        "Refused the login of 29")
                .endsWith("Refused replica", "The syncer has halted");
    }

    @Test
    void aShutdownTellsTheRepeatsOfAnUnfinishedMinute() {
        StandingWarning flapping = new StandingWarning(log, FILES_SPARED);
        for (int i = 0; i < 5; i++) {
            flapping.raise("Spared");
            flapping.clear();
        }
        log.logDueRepeats();
        assertThat(messages()).containsExactly("Spared");

        log.logAllRepeats();

        assertThat(messages()).containsExactly("Spared (the latest of 4 like it in the last minute)", "Spared");
    }

    private void passAMinute() {
        now = now.plus(RepeatFolder.PERIOD);
        log.logDueRepeats();
    }

    private List<String> messages() {
        return log.recent().stream().map(OperatorLog.Entry::message).toList();
    }
}
