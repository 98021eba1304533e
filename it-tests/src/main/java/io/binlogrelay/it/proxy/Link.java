package io.binlogrelay.it.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.EventDecoder;
import io.binlogrelay.it.wire.Packets;
import java.io.BufferedInputStream;
import java.io.DataInputStream;
import java.io.IOException;
import java.net.Socket;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;
import java.util.concurrent.atomic.AtomicInteger;
import org.jspecify.annotations.Nullable;

/** One proxied connection, with a thread for each direction. Under TLS or compression it only copies bytes. */
final class Link {
    private static final int HEADER = 4;
    private static final int TLS = 0x800;
    private static final int COMPRESSED = 0x20 | 0x04000000;
    private static final int SEMI_SYNC_PREFIX = 2;

    private final FaultProxy proxy;
    private final Socket client;
    private final Socket server;
    private final AtomicInteger runningPumps = new AtomicInteger(2);
    private volatile boolean opaque;
    private volatile boolean dumping;
    private volatile boolean ending;
    private @Nullable Fault fault; // guarded by this

    // The state below belongs to the thread that reads the client.
    private boolean answeredGreeting;

    // The state below belongs to the thread that reads the server.
    private boolean greeted;
    private @Nullable EventDecoder decoder;
    private int eventOffset;
    private int eventCount;
    private @Nullable Event unfinished;

    Link(FaultProxy proxy, Socket client, Socket server) {
        this.proxy = proxy;
        this.client = client;
        this.server = server;
    }

    void start() {
        FaultProxy.spawn(() -> pump(client, server, this::fromClient));
        FaultProxy.spawn(() -> pump(server, client, this::fromServer));
    }

    synchronized void suffer(Fault next) {
        if (next == Fault.CUT) {
            FaultProxy.closeQuietly(client);
            FaultProxy.closeQuietly(server);
        }
        if (fault == null || fault == Fault.STALL || next == Fault.CUT) {
            fault = next;
        }
        notifyAll();
    }

    synchronized void resume() {
        if (fault == Fault.STALL) {
            fault = null;
            notifyAll();
        }
    }

    private interface PacketHandler {
        void accept(byte[] packet) throws IOException;
    }

    private void pump(Socket from, Socket to, PacketHandler handler) {
        try {
            DataInputStream in = new DataInputStream(new BufferedInputStream(from.getInputStream(), 1 << 16));
            while (awaitByte(in)) {
                if (opaque) {
                    byte[] bytes = in.readNBytes(in.available());
                    deliver(to, bytes, 0, bytes.length);
                } else {
                    handler.accept(readPacket(in));
                }
            }
        } catch (IOException expected) {
            // A reset ends the link just as a close does.
        } finally {
            ending = true;
            if (passes()) {
                suffer(Fault.CUT);
            }
            if (runningPumps.decrementAndGet() == 0) {
                suffer(Fault.CUT);
                proxy.forget(this);
            }
        }
    }

    private static boolean awaitByte(DataInputStream in) throws IOException {
        in.mark(1);
        boolean more = in.read() >= 0;
        in.reset();
        return more;
    }

    private static byte[] readPacket(DataInputStream in) throws IOException {
        int header = Integer.reverseBytes(in.readInt());
        byte[] packet = new byte[HEADER + (header & Packets.MAX_PAYLOAD)];
        littleEndian(packet).putInt(header);
        in.readFully(packet, HEADER, packet.length - HEADER);
        return packet;
    }

    private void fromClient(byte[] packet) throws IOException {
        if (!answeredGreeting) {
            answeredGreeting = true;
            opaque = packet.length >= HEADER + 4 && (littleEndian(packet).getInt(HEADER) & (TLS | COMPRESSED)) != 0;
        } else if (packet[3] == 0 && packet.length > HEADER) {
            command(littleEndian(packet).position(HEADER));
        }
        deliver(server, packet, 0, packet.length);
    }

    private void command(ByteBuffer in) {
        switch (in.get()) {
            case 0x03 -> {
                boolean emptyAttributes = in.remaining() >= 2 && in.getShort(HEADER + 1) == 0x0100;
                proxy.sawQuery(UTF_8.decode(in.position(HEADER + (emptyAttributes ? 3 : 1)))
                        .toString());
            }
            case 0x12, 0x1e -> {
                dumping = true;
                proxy.sawDump(in.position(HEADER));
            }
            default -> {}
        }
    }

    private void fromServer(byte[] packet) throws IOException {
        if (!greeted) {
            greeted = true;
            if (!proxy.allowsTls() && packet[HEADER] == 10) {
                hideTls(packet);
            }
        }
        Event event = unfinished;
        int sent = 0;
        if (event == null && dumping && packet.length > HEADER + 19 && packet[HEADER] == 0) {
            event = decode(packet);
            eventCount++;
            breakAt(At.Edge.BEFORE, event, packet, 0, 0);
            if (breakAt(At.Edge.INSIDE, event, packet, 0, packet.length / 2)) {
                sent = packet.length / 2;
            }
        }
        unfinished = packet.length == HEADER + Packets.MAX_PAYLOAD ? event : null;
        if (event == null || unfinished != null || !breakAt(At.Edge.AFTER, event, packet, sent, packet.length)) {
            deliver(client, packet, sent, packet.length);
        }
    }

    /**
     * Fires the trigger that waits for this place, if there is one, and says whether there was. The given bytes are
     * then the last to get through. The fault begins before they are sent, so the client's answer to them meets it.
     */
    private boolean breakAt(At.Edge edge, Event event, byte[] packet, int from, int end) throws IOException {
        Trigger trigger = beginFaultAt(edge, event);
        if (trigger == null) {
            return false;
        }
        try {
            client.getOutputStream().write(packet, from, end - from);
        } finally {
            if (trigger.fault() == Fault.CUT) {
                suffer(Fault.CUT);
            } else if (trigger.fault() == Fault.FLIP) {
                packet[end] ^= 0x10;
            }
            trigger.firedAt(event);
        }
        return true;
    }

    /**
     * A broken link goes on reading what the server has sent. It must leave the triggers alone, since they are meant
     * for its successor. The lock keeps a link from being broken between the check and the claim.
     */
    private synchronized @Nullable Trigger beginFaultAt(At.Edge edge, Event event) {
        Trigger trigger = passes() && !ending ? proxy.claim(edge, eventCount, event) : null;
        if (trigger != null && trigger.fault() != Fault.FLIP) {
            fault = trigger.fault();
        }
        return trigger;
    }

    private Event decode(byte[] packet) {
        if (decoder == null) {
            // The first event is a fake Rotate with timestamp 0, so 0xef here can only be the semi-sync prefix.
            eventOffset = HEADER + 1 + (packet[HEADER + 1] == (byte) 0xef ? SEMI_SYNC_PREFIX : 0);
            Event first = new Event("", Arrays.copyOfRange(packet, eventOffset, packet.length), false);
            decoder = new EventDecoder("", first.endsInChecksum());
        }
        return decoder.decode(Arrays.copyOfRange(packet, eventOffset, packet.length));
    }

    private static void hideTls(byte[] greeting) {
        int versionEnd = HEADER + 1;
        while (greeting[versionEnd] != 0) {
            versionEnd++;
        }
        int capabilities = versionEnd + 14; // past the connection id and the nonce's first part
        ByteBuffer fields = littleEndian(greeting);
        fields.putShort(capabilities, (short) (fields.getShort(capabilities) & ~TLS));
    }

    private void deliver(Socket to, byte[] bytes, int from, int end) throws IOException {
        if (passes()) {
            to.getOutputStream().write(bytes, from, end - from);
        }
    }

    /** Waits out a stall; then says whether bytes, and a close, get through. */
    private synchronized boolean passes() {
        while (fault == Fault.STALL) {
            try {
                wait();
            } catch (InterruptedException e) {
                Thread.currentThread().interrupt();
                return false;
            }
        }
        return fault == null;
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
