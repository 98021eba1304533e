package io.binlogrelay.it.wire;

import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.InetAddress;
import java.net.Socket;
import java.time.Duration;
import java.util.Arrays;

/** A loopback socket that carries MySQL packets. Joins split payloads and insists on unbroken sequence ids. */
public final class Packets implements AutoCloseable {
    public static final int MAX_PAYLOAD = 0xffffff;

    private final Socket socket;
    private final DataInputStream in;
    private int sequence;

    public Packets(int port, Duration readTimeout) throws IOException {
        socket = new Socket(InetAddress.getLoopbackAddress(), port);
        socket.setTcpNoDelay(true);
        socket.setSoTimeout((int) readTimeout.toMillis());
        in = new DataInputStream(new BufferedInputStream(socket.getInputStream(), 1 << 16));
    }

    public Socket socket() {
        return socket;
    }

    public byte[] read() throws IOException {
        byte[] piece = readPiece();
        if (piece.length < MAX_PAYLOAD) {
            return piece;
        }
        Bytes whole = new Bytes().raw(piece);
        while (piece.length == MAX_PAYLOAD) {
            piece = readPiece();
            whole.raw(piece);
        }
        return whole.toArray();
    }

    /** Sends the next packet of the current exchange. */
    public void write(byte[] payload) throws IOException {
        sequence = send(payload, sequence);
    }

    /** Begins a new exchange. */
    public void command(byte[] payload) throws IOException {
        sequence = send(payload, 0);
    }

    /** Sends a command while a stream runs; the stream's own numbering goes on. */
    public void interject(byte[] payload) throws IOException {
        send(payload, 0);
    }

    private int send(byte[] payload, int firstId) throws IOException {
        int id = firstId;
        for (int from = 0; from <= payload.length; from += MAX_PAYLOAD) {
            byte[] piece = Arrays.copyOfRange(payload, from, Math.min(payload.length, from + MAX_PAYLOAD));
            socket.getOutputStream()
                    .write(new Bytes()
                            .integer(piece.length, 3)
                            .integer(id++, 1)
                            .raw(piece)
                            .toArray());
        }
        return id;
    }

    private byte[] readPiece() throws IOException {
        int header = Integer.reverseBytes(in.readInt());
        int expected = sequence++ & 0xff;
        if (header >>> 24 != expected) {
            throw new AssertionError("packet has sequence id %d, expected %d".formatted(header >>> 24, expected));
        }
        byte[] piece = new byte[header & MAX_PAYLOAD];
        in.readFully(piece);
        return piece;
    }

    @Override
    public void close() throws IOException {
        socket.close();
    }
}
