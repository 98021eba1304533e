package io.binlogrelay.server.status;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.stream.Stream;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class SyncerStateTest {
    @ParameterizedTest
    @CsvSource({
        "STARTING,    starting connecting stopped",
        "CONNECTING,  connecting handshaking backoff stopped halted",
        "HANDSHAKING, connecting handshaking try_sync backoff stopped halted",
        "TRY_SYNC,    connecting try_sync streaming backoff stopped halted",
        "STREAMING,   connecting streaming backoff stopped halted",
        "BACKOFF,     connecting stopped",
        "STOPPED,     connecting stopped",
        "HALTED,      connecting stopped"
    })
    void legalMoves(SyncerState from, String to) {
        assertThat(Stream.of(SyncerState.values()).filter(from::mayBecome).map(SyncerState::label))
                .containsExactly(to.split(" "));
    }
}
