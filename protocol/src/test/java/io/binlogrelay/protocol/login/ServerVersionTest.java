package io.binlogrelay.protocol.login;

import static org.assertj.core.api.Assertions.assertThat;

import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class ServerVersionTest {
    @ParameterizedTest
    @CsvSource({
        "5.7.20-log,             50720,  5.7.20-relay,   true,  false, false",
        "8.0.33,                 80033,  8.0.33-relay,   false, false, false",
        "8.0.36-28,              80036,  8.0.36-relay,   false, false, false",
        "8.0.100,                80099,  8.0.100-relay,  false, false, false",
        "8.4.2-relay,            80402,  8.4.2-relay,    false, false, true",
        "5.6,                    50600,  5.6-relay,      true,  false, false",
        "10.11.6-MariaDB-0+deb12, 101106, 10.11.6-relay, false, true,  false",
        "unknown,                0,      unknown-relay,  false, false, false"
    })
    void readsTheReleaseAndTheKindOfServer(
            String text, int number, String asRelay, boolean mysql5, boolean mariaDb, boolean relay) {
        ServerVersion version = ServerVersion.parse(text);

        assertThat(version.number()).isEqualTo(number);
        assertThat(version.asRelay()).isEqualTo(asRelay);
        assertThat(version.isMysql5()).isEqualTo(mysql5);
        assertThat(version.isMariaDb()).isEqualTo(mariaDb);
        assertThat(version.isRelay()).isEqualTo(relay);
    }
}
