package io.binlogrelay.protocol.login;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.Captured;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Packet;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class LoginTest {
    @Test
    void greetingReadsAndWritesAsARealServers() {
        Packet real = Captured.packet("sha2.greeting");
        Greeting greeting = Greeting.decode(real);
        assertThat(greeting)
                .extracting(Greeting::version, Greeting::connectionId, Greeting::capabilities, Greeting::plugin)
                .containsExactly("8.0.33", 9L, 0xdfffffff, "caching_sha2_password");
        assertThat(Captured.encoded(greeting::encode)).isEqualTo(real.payload());
    }

    @Test
    void acceptsARealClientsSha2ProofForTheRightPasswordOnly() {
        Greeting greeting = Greeting.decode(Captured.packet("sha2.greeting"));
        LoginRequest request = LoginRequest.decode(Captured.packet("sha2.request"), greeting.capabilities());

        assertThat(request.user()).isEqualTo("s");
        assertThat(request.attributes()).containsEntry("program_name", "mysql");
        assertThat(request.ignoresInnerSequenceIds()).isTrue();
        assertThat(AuthPlugin.CACHING_SHA2.accepts(
                        request.proof(), AuthPlugin.CACHING_SHA2.hash("pw"), greeting.nonce()))
                .isTrue();
        assertThat(AuthPlugin.CACHING_SHA2.accepts(
                        request.proof(), AuthPlugin.CACHING_SHA2.hash("pW"), greeting.nonce()))
                .isFalse();
        assertThat(AuthPlugin.CACHING_SHA2.accepts(request.proof(), AuthPlugin.CACHING_SHA2.hash(""), greeting.nonce()))
                .isFalse();
        assertThat(AuthPlugin.CACHING_SHA2.accepts(new byte[0], AuthPlugin.CACHING_SHA2.hash("pw"), greeting.nonce()))
                .isFalse();
        assertThat(new ClientAuthentication(greeting, "pw", false).answer(Captured.packet("sha2.accepted")))
                .isNull();
    }

    @ParameterizedTest
    @CsvSource({
        "program_name, mysqld,              true",
        "program_name, binlog-relay,        true",
        "_client_name, libmariadb,          true",
        "_client_name, rust-mysql-simple,   false",
        "_client_role, binary_log_listener, false"
    })
    void onlyKnownClientsIgnoreInnerSequenceIds(String attribute, String value, boolean ignores) {
        LoginRequest request = new LoginRequest(0, 0, "user", new byte[0], "", "", Map.of(attribute, value));

        assertThat(request.ignoresInnerSequenceIds()).isEqualTo(ignores);
    }

    @Test
    void writesARequestAsARealClientDoes() {
        Packet real = Captured.packet("sha2.request");
        byte[] ours = Captured.encoded(LoginRequest.decode(real, -1)::encode);
        System.arraycopy(real.payload(), 4, ours, 4, 4); // The packet limit is each client's own.
        assertThat(ours).isEqualTo(real.payload());
    }

    @Test
    void ignoresCapabilitiesThatWereNotOffered() {
        assertThat(LoginRequest.decode(Captured.packet("sha2.request"), Capabilities.BASE)
                        .capabilities())
                .isEqualTo(Capabilities.BASE);
    }

    @Test
    void followsASwitchToNativeAsARealClientDoes() {
        Greeting greeting = Greeting.decode(Captured.packet("native.greeting"));
        Packet demand = Captured.packet("native.switch");
        assertThat(LoginRequest.decode(Captured.packet("native.request"), -1).proof())
                .isEmpty();
        assertThat(Captured.encoded(AuthSwitch.decode(demand)::encode)).isEqualTo(demand.payload());
        assertThat(new ClientAuthentication(greeting, "pw", false).answer(demand))
                .isEqualTo(Captured.packet("native.proof").payload());
    }

    @Test
    void neverSendsThePasswordInTheClear() {
        Greeting greeting = Greeting.decode(Captured.packet("sha2.greeting"));
        Packet passwordNeeded = new Packet(2, new byte[] {1, 4});
        assertThat(new ClientAuthentication(greeting, "pw", true).answer(passwordNeeded))
                .asString()
                .isEqualTo("pw\0");
        assertThat(new ClientAuthentication(greeting, "pw", false).answer(passwordNeeded))
                .containsExactly(2);

        Packet clearText = new Packet(2, Captured.encoded(new AuthSwitch("mysql_clear_password", new byte[0])::encode));
        ClientAuthentication asked = new ClientAuthentication(greeting, "pw", true);
        assertThat(asked.answer(clearText)).containsExactly(0);
        assertThatThrownBy(() -> asked.answer(passwordNeeded))
                .hasMessageContaining("mysql_clear_password, which the relay does not support");
    }
}
