package io.binlogrelay.protocol.testing;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.NavigableMap;
import java.util.TreeMap;

/** A binlog file as a server writes it, with what a test needs to know of its layout. */
public final class ModelFile {
    /** A transaction and its place. */
    public record Placed(ModelTransaction transaction, int start, int end) {}

    /** The last byte of a Format_description's server version, which is padding. */
    private static final int VERSION_PADDING = 51;

    private final long begun;
    private final int numbering;
    private final int transactionsBefore;
    private final String name;
    private final long serverId;
    private final Checksum checksum;
    private final GtidSet previous;
    private final NavigableMap<Integer, byte[]> events = new TreeMap<>();
    private final List<Placed> transactions = new ArrayList<>();
    private final int headEnd;
    private int size = 4;

    public ModelFile(String name, long serverId, Checksum checksum, GtidSet previous) {
        this(0, 0, name, serverId, checksum, previous, true, Draft.TIME);
    }

    /** @param stated false for a file that lacks the Previous_gtids event */
    ModelFile(
            int numbering,
            int transactionsBefore,
            String name,
            long serverId,
            Checksum checksum,
            GtidSet previous,
            boolean stated,
            long begun) {
        this.begun = begun;
        this.numbering = numbering;
        this.transactionsBefore = transactionsBefore;
        this.name = name;
        this.serverId = serverId;
        this.checksum = checksum;
        this.previous = previous;
        add(description(Draft.TIME));
        if (stated) {
            add(Draft.previousGtids(previous));
        }
        headEnd = size;
    }

    public ModelFile add(Draft... drafts) {
        for (Draft draft : drafts) {
            byte[] event = draft.at(size, serverId, checksum);
            events.put(size, event);
            size += event.length;
        }
        return this;
    }

    public Placed add(ModelTransaction transaction) {
        int start = size;
        add(transaction.events().toArray(Draft[]::new));
        Placed placed = new Placed(transaction, start, size);
        transactions.add(placed);
        return placed;
    }

    /** Real files of one name differ in their time. The model's may not, so they differ in a spare byte too. */
    public Draft description(long created) {
        Draft description = Draft.description(checksum, created).dated(begun);
        description.body()[VERSION_PADDING] = (byte) numbering;
        return description;
    }

    /** How often its server had begun to use file names again before this file. */
    public int numbering() {
        return numbering;
    }

    /** How many transactions its server had executed before this file. */
    public int transactionsBefore() {
        return transactionsBefore;
    }

    public String name() {
        return name;
    }

    public Checksum checksum() {
        return checksum;
    }

    public GtidSet previous() {
        return previous;
    }

    public int headEnd() {
        return headEnd;
    }

    public int size() {
        return size;
    }

    /** By the offset at which each starts. */
    public NavigableMap<Integer, byte[]> events() {
        return events;
    }

    public List<Placed> transactions() {
        return transactions;
    }

    public byte[] bytes() {
        ByteBuffer bytes = ByteBuffer.allocate(size).put(new byte[] {(byte) 0xfe, 'b', 'i', 'n'});
        events.values().forEach(bytes::put);
        return bytes.array();
    }

    @Override
    public String toString() {
        return name;
    }
}
