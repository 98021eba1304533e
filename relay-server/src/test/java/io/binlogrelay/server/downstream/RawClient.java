package io.binlogrelay.server.downstream;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.command.Query;
import io.binlogrelay.protocol.login.ClientAuthentication;
import io.binlogrelay.protocol.login.Greeting;
import io.binlogrelay.protocol.login.LoginRequest;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.PacketWriter;
import io.binlogrelay.protocol.packet.Reply;
import io.binlogrelay.protocol.packet.ReplyReader;
import io.binlogrelay.protocol.packet.ServerError;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.DataInputStream;
import java.io.EOFException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.InetSocketAddress;
import java.net.Socket;
import java.net.SocketException;
import java.util.List;
import java.util.Map;
import java.util.function.Consumer;
import java.util.stream.IntStream;
import javax.net.ssl.SSLContext;
import javax.net.ssl.SSLSocket;

/** A blocking client that can also do what no real one would. */
final class RawClient implements AutoCloseable {
    static final int PATIENCE_MS = 30_000;

    final Socket socket = new Socket();
    private DataInputStream in;
    private OutputStream output;

    RawClient(InetSocketAddress address) throws IOException {
        socket.connect(address, PATIENCE_MS);
        socket.setSoTimeout(PATIENCE_MS);
        socket.setTcpNoDelay(true);
        in = new DataInputStream(socket.getInputStream());
        output = socket.getOutputStream();
    }

    static byte[] framed(int sequence, Consumer<ByteBuf> payload) {
        ByteBuf out = Unpooled.buffer();
        new PacketWriter(out, sequence).write(payload);
        return ByteBufUtil.getBytes(out);
    }

    static byte[] query(String sql) {
        return framed(0, out -> new Query(sql).encode(out, 0));
    }

    void send(byte[] bytes) throws IOException {
        output.write(bytes);
    }

    void command(int code, int... body) throws IOException {
        send(framed(0, out -> {
            out.writeByte(code);
            IntStream.of(body).forEach(out::writeByte);
        }));
    }

    Packet read() throws IOException {
        int header = Integer.reverseBytes(in.readInt());
        byte[] payload = new byte[header & 0xff_ffff];
        in.readFully(payload);
        return new Packet(header >>> 24, payload);
    }

    ServerError readError() throws IOException {
        Packet packet = read();
        assertThat(packet.type()).isEqualTo(Packet.ERR);
        return ServerError.decode(packet.payload());
    }

    List<Reply> readReplies() throws IOException {
        ReplyReader reader = new ReplyReader(0, 1 << 24);
        boolean complete = false;
        while (!complete) {
            complete = reader.accept(read());
        }
        return reader.replies();
    }

    void sendLogin(String user, String plugin, byte[] proof) throws IOException {
        Map<String, String> attributes = Map.of("program_name", "raw");
        send(framed(1, new LoginRequest(Capabilities.BASE, 45, user, proof, "", plugin, attributes)::encode));
    }

    /** Returns the connection id. */
    long logIn(String user, String password) throws IOException {
        Greeting greeting = Greeting.decode(read());
        ClientAuthentication authentication = new ClientAuthentication(greeting, password, false);
        sendLogin(user, greeting.plugin(), authentication.proof());
        for (Packet packet = read(); packet.type() != Packet.OK; packet = read()) {
            authentication.answer(packet);
        }
        return greeting.connectionId();
    }

    /** Returns the type of the packet that ends the login. The context resumes its last session with this port. */
    int logInOverTls(SSLContext context, String protocol, String user, String password) throws IOException {
        Greeting greeting = Greeting.decode(read());
        byte[] proof = new ClientAuthentication(greeting, password, false).proof();
        LoginRequest request = new LoginRequest(
                Capabilities.BASE | Capabilities.SSL, 45, user, proof, "", greeting.plugin(), Map.of());
        // The request for TLS is the login request's first 32 bytes.
        send(framed(1, out -> out.writeBytes(framed(0, request::encode), Packet.HEADER_BYTES, 32)));
        SSLSocket tls =
                (SSLSocket) context.getSocketFactory().createSocket(socket, "localhost", socket.getPort(), true);
        tls.setEnabledProtocols(new String[] {protocol});
        in = new DataInputStream(tls.getInputStream());
        output = tls.getOutputStream();
        send(framed(2, request::encode));
        int type = read().type();
        return type == Packet.ERR ? type : read().type();
    }

    void assertClosed() {
        assertThatThrownBy(this::read).isInstanceOfAny(EOFException.class, SocketException.class);
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
