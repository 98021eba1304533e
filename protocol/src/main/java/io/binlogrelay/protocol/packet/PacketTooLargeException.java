package io.binlogrelay.protocol.packet;

/** A header announced more bytes than the reader allows. It is thrown without waiting for those bytes. */
public final class PacketTooLargeException extends MalformedPacketException {
    private final int nextSequence;

    PacketTooLargeException(long sizeBytes, int limitBytes, int nextSequence) {
        super("a packet of at least " + sizeBytes + " bytes is over the limit of " + limitBytes);
        this.nextSequence = nextSequence;
    }

    /** The sequence id for the error packet that answers it. */
    public int nextSequence() {
        return nextSequence;
    }
}
