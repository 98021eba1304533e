package io.binlogrelay.protocol.binlog;

import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerError;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import org.jspecify.annotations.Nullable;

/**
 * Takes the packets of a dump apart as they arrive, in pieces of any size, without ever holding a whole event.
 *
 * <pre>packet = length 3 | sequence id 1 | 00 | ef, ack flag (semi-sync only) | event</pre>
 *
 * A payload of 0xffffff bytes goes on in the next packet. Sequence ids are not checked: compression and semi-sync both
 * restart them, and each event's end offset shows a gap more surely. Not thread-safe; unusable after an exception.
 */
public final class DumpStreamDecoder {
    private static final int MAX_LAST_PACKET = 4096;

    /** The arguments are valid only during the call. */
    public interface Listener {
        void onEventStart(EventView header) throws IOException;

        /** The event's next bytes. The first call includes its header. */
        void onEventBytes(ByteBuffer bytes) throws IOException;

        void onEventEnd(boolean ackWanted) throws IOException;

        /** @param error null if the source ended the dump with EOF */
        void onEnd(@Nullable ServerError error) throws IOException;
    }

    /**
     * LEAD gathers a payload's prefix and the event's header, and EVENT passes on the rest. They take turns until LEAD
     * meets an ERR or EOF packet, which ends the dump for good.
     */
    private enum State {
        LEAD,
        EVENT,
        ENDED
    }

    private final Listener listener;
    private final boolean semiSyncAsked;
    private final ByteBuffer packetHeader = ByteBuffer.allocate(4).order(ByteOrder.LITTLE_ENDIAN);

    /** The start of a payload: up to the end of the event header, or all of an ERR or EOF. */
    private final byte[] lead = new byte[MAX_LAST_PACKET];

    private final ByteBuffer leadBuffer = ByteBuffer.wrap(lead);

    /** The payload bytes before each event: 1, or 3 with semi-sync. It is 0 until the first event shows which. */
    private int prefixBytes;

    /** Payload bytes of the current packet still to come; -1 while its header is. */
    private int packetLeft = -1;

    private boolean continues;
    private long eventLeft;
    private State state = State.LEAD;

    public DumpStreamDecoder(Listener listener, boolean semiSyncAsked) {
        this.listener = listener;
        this.semiSyncAsked = semiSyncAsked;
    }

    /** Whether the source took up semi-sync; known once an event has come. */
    public boolean semiSync() {
        return prefixBytes == 3;
    }

    /** Uses up {@code in}. Bytes after the end of the dump are ignored. */
    public void feed(ByteBuffer in) throws IOException {
        boolean more = true;
        while (more && state != State.ENDED) {
            more = passOnWholeEvent(in) || readPacket(in);
        }
    }

    /**
     * Nearly every event lies whole in the input, and is passed on in place, as one piece. Returns false, and takes
     * nothing, for any other packet, a malformed one included.
     */
    private boolean passOnWholeEvent(ByteBuffer in) throws IOException {
        boolean betweenEvents = state == State.LEAD && packetLeft < 0 && packetHeader.position() == 0;
        int eventAt = in.position() + Packet.HEADER_BYTES + prefixBytes;
        int limit = in.limit();
        if (!betweenEvents || prefixBytes == 0 || !in.hasArray() || limit - eventAt < EventView.HEADER_BYTES) {
            return false;
        }
        byte[] bytes = in.array();
        int at = in.arrayOffset() + in.position();
        int payloadBytes = (bytes[at] & 0xff) | (bytes[at + 1] & 0xff) << 8 | (bytes[at + 2] & 0xff) << 16;
        int length = payloadBytes - prefixBytes;
        EventView header = new EventView(bytes, in.arrayOffset() + eventAt, EventView.HEADER_BYTES);
        if (bytes[at + Packet.HEADER_BYTES] != Packet.OK
                || payloadBytes == Packet.MAX_PIECE_BYTES
                || length < EventView.HEADER_BYTES
                || length > limit - eventAt
                || length != header.length()) {
            return false;
        }
        boolean ackWanted = semiSync() && bytes[at + Packet.HEADER_BYTES + 2] == 1;
        listener.onEventStart(header);
        listener.onEventBytes(in.position(eventAt).limit(eventAt + length));
        in.limit(limit).position(eventAt + length);
        listener.onEventEnd(ackWanted);
        return true;
    }

    /** Returns whether it got to the packet's end. */
    private boolean readPacket(ByteBuffer in) throws IOException {
        if ((packetLeft < 0 && !readPacketHeader(in)) || (state == State.LEAD && !readLead(in))) {
            return false;
        }
        passOn(in, Math.min(packetLeft, in.remaining()));
        if (packetLeft > 0) {
            return false;
        }
        packetLeft = -1;
        if (!continues) {
            endEvent();
        }
        return true;
    }

    private boolean readPacketHeader(ByteBuffer in) {
        while (packetHeader.hasRemaining() && in.hasRemaining()) {
            packetHeader.put(in.get());
        }
        if (packetHeader.hasRemaining()) {
            return false;
        }
        packetLeft = packetHeader.getInt(0) & Packet.MAX_PIECE_BYTES;
        continues = packetLeft == Packet.MAX_PIECE_BYTES;
        packetHeader.clear();
        return true;
    }

    private boolean readLead(ByteBuffer in) throws IOException {
        if (!gather(in, 2)) {
            return false;
        }
        if (lead[0] != 0) {
            readLastPacket(in);
            return false;
        }
        if (prefixBytes == 0) {
            // The first event is a fake Rotate with timestamp 0, so ef here can only be the semi-sync header.
            prefixBytes = semiSyncAsked && lead[1] == (byte) 0xef ? 3 : 1;
        }
        if (!gather(in, prefixBytes + EventView.HEADER_BYTES)) {
            return false;
        }
        EventView header = new EventView(lead, prefixBytes, EventView.HEADER_BYTES);
        if (header.length() < EventView.HEADER_BYTES || header.length() > EventView.MAX_BYTES) {
            throw new MalformedBinlogException("an event claims " + header.length() + " bytes");
        }
        eventLeft = header.length() - EventView.HEADER_BYTES;
        state = State.EVENT;
        listener.onEventStart(header);
        listener.onEventBytes(leadBuffer.flip().position(prefixBytes));
        leadBuffer.clear();
        return true;
    }

    private void readLastPacket(ByteBuffer in) throws IOException {
        int length = leadBuffer.position() + packetLeft;
        boolean failed = lead[0] == (byte) 0xff;
        if (length > MAX_LAST_PACKET || (failed ? length < 3 : lead[0] != (byte) 0xfe)) {
            throw new MalformedBinlogException("a packet in the dump is neither an event, an error nor the end");
        }
        if (gather(in, length)) {
            state = State.ENDED;
            listener.onEnd(failed ? ServerError.decode(Unpooled.wrappedBuffer(lead, 0, length)) : null);
        }
    }

    private boolean gather(ByteBuffer in, int total) {
        int have = leadBuffer.position();
        int wanted = Math.max(0, total - have);
        if (wanted > packetLeft) {
            throw new MalformedBinlogException("a packet in the dump is too short to hold an event");
        }
        int count = Math.min(wanted, in.remaining());
        in.get(lead, have, count);
        leadBuffer.position(have + count);
        packetLeft -= count;
        return count == wanted;
    }

    private void passOn(ByteBuffer in, int count) throws IOException {
        if (packetLeft > eventLeft || (!continues && packetLeft != eventLeft)) {
            throw new MalformedBinlogException("an event's length differs from that of its packets");
        }
        if (count > 0) {
            int limit = in.limit();
            int end = in.position() + count;
            listener.onEventBytes(in.limit(end));
            in.limit(limit).position(end);
            packetLeft -= count;
            eventLeft -= count;
        }
    }

    private void endEvent() throws IOException {
        state = State.LEAD;
        listener.onEventEnd(semiSync() && lead[2] == 1);
    }
}
