package io.binlogrelay.server.fuzz;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.command.Query;
import io.binlogrelay.protocol.command.RegisterReplica;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.login.AuthSwitch;
import io.binlogrelay.protocol.login.ClientAuthentication;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/** One payload, given to the decoder of every login message and command. */
final class MessageTarget implements Target {
    private static final Greeting GREETING =
            new Greeting("8.4.2", 1, new byte[Greeting.NONCE_BYTES], -1, 0, "caching_sha2_password");
    private static final List<Consumer<Packet>> DECODERS = List.of(
            packet -> new ClientAuthentication(Greeting.decode(packet), "pw", false).proof(),
            packet -> LoginRequest.decode(packet, -1),
            packet -> LoginRequest.decode(packet, 0x003aa20d),
            LoginRequest::asksForTls,
            AuthSwitch::decode,
            packet -> new ClientAuthentication(GREETING, "pw", false).answer(packet),
            MessageTarget::answerWithKey,
            packet -> Query.sqlOffset(packet, Capabilities.QUERY_ATTRIBUTES),
            packet -> ServerError.decode(packet.payload()),
            RegisterReplica::decode,
            DumpRequest::decode);

    @Override
    public List<byte[]> seeds() throws IOException {
        List<byte[]> seeds = new ArrayList<>();
        PacketTarget.captured().forEach(packet -> seeds.add(Arrays.copyOfRange(packet, 4, packet.length)));
        for (Consumer<ByteBuf> command : List.<Consumer<ByteBuf>>of(
                new RegisterReplica(1, "host", 2)::encode,
                new DumpRequest(0, 1, "binlog.000001", 4, null)::encode,
                new DumpRequest(2, 1, "", 4, GtidSet.parse(GtidTarget.TAGGED))::encode)) {
            ByteBuf out = Unpooled.buffer();
            command.accept(out);
            seeds.add(ByteBufUtil.getBytes(out));
        }
        return seeds;
    }

    @Override
    public void run(byte[] input) {
        for (Consumer<Packet> decoder : DECODERS) {
            try {
                decoder.accept(new Packet(0, input));
            } catch (MalformedPacketException | ServerErrorException refused) {
                assertThat(refused).message().isNotBlank();
            }
        }
    }

    /** The payload stands where the server's public key is due. */
    private static void answerWithKey(Packet packet) {
        ClientAuthentication login = new ClientAuthentication(GREETING, "pw", false);
        login.answer(new Packet(0, new byte[] {1, 4}));
        login.answer(packet);
    }
}
