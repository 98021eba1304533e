package io.binlogrelay.protocol;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.command.Query;
import io.binlogrelay.protocol.command.RegisterReplica;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.login.ClientAuthentication;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ReplyReader;
import io.binlogrelay.protocol.packet.ServerErrorException;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;
import net.jqwik.api.Arbitraries;
import net.jqwik.api.Arbitrary;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.Provide;
import org.assertj.core.api.Assertions;

/** Whatever a peer sends, a decoder returns or throws one of the two exceptions that its callers answer. */
class DamagedInputTest {
    record Sample(byte[] payload, Consumer<Packet> decoder) {}

    @Provide
    Arbitrary<Sample> samples() {
        Greeting greeting = Greeting.decode(Captured.packet("sha2.greeting"));
        GtidSet gtids = GtidSet.parse("aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa:1-7:t2:300");
        return Arbitraries.of(
                captured("sha2.greeting", Greeting::decode),
                captured("sha2.request", packet -> LoginRequest.decode(packet, -1)),
                captured("native.switch", packet -> new ClientAuthentication(greeting, "pw", false).answer(packet)),
                captured("select.query", packet -> Query.sqlOffset(packet, Capabilities.QUERY_ATTRIBUTES)),
                captured("multi.reply", packet -> new ReplyReader(0, 1000).accept(packet)),
                new Sample(Captured.encoded(new RegisterReplica(1, "host", 2)::encode), RegisterReplica::decode),
                new Sample(Captured.encoded(new DumpRequest(0, 1, "b.1", 4, null)::encode), DumpRequest::decode),
                new Sample(Captured.encoded(new DumpRequest(0, 1, "b.1", 4, gtids)::encode), DumpRequest::decode));
    }

    @Property(tries = 200, seed = "4")
    void aChangedOrCutPacketIsAtWorstRefused(@ForAll("samples") Sample sample, @ForAll byte replacement) {
        for (int at = 0; at < sample.payload().length; at++) {
            byte[] changed = sample.payload().clone();
            changed[at] = replacement;
            for (byte[] payload : List.of(changed, Arrays.copyOf(changed, at))) {
                Throwable thrown =
                        Assertions.catchThrowable(() -> sample.decoder().accept(new Packet(0, payload)));
                if (thrown != null) {
                    assertThat(thrown).isInstanceOfAny(MalformedPacketException.class, ServerErrorException.class);
                }
            }
        }
    }

    private static Sample captured(String name, Consumer<Packet> decoder) {
        return new Sample(Captured.packet(name).payload(), decoder);
    }
}
