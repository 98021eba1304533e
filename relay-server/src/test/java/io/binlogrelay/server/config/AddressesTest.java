package io.binlogrelay.server.config;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.netty.util.NetUtil;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class AddressesTest {
    @ParameterizedTest
    @ValueSource(
            strings = {
                "0.0.0.0",
                "255.249.199.9",
                "010.1.1.1",
                "1.1.1.256",
                "1.1.1",
                "1.1.1.1.",
                "1.1.1.1.1",
                "1..1.1",
                "1111",
                "3307"
            })
    void takesDigitsAndDotsOnlyIfNettyCallsThemAnAddress(String host) {
        Throwable refusal = catchThrowable(() -> Addresses.endpoint(host, 3306, 1));

        assertThat(refusal == null).isEqualTo(NetUtil.isValidIpV4Address(host));
    }
}
