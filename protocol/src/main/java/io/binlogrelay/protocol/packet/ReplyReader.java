package io.binlogrelay.protocol.packet;

import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Collects the answer to one command from its packets; the layout is shown at {@link ReplyWriter}. */
public final class ReplyReader {
    /** Charged for each cell besides its bytes, so that the limit also bounds a result of empty cells. */
    private static final int CELL_OVERHEAD_BYTES = 32;

    private enum Expecting {
        START,
        COLUMN,
        END_OF_COLUMNS,
        ROW,
        NOTHING
    }

    private final boolean deprecateEof;
    private final long maxBytes;
    private final List<Reply> replies = new ArrayList<>();
    private final List<Reply.Column> columns = new ArrayList<>();
    private final List<List<@Nullable String>> rows = new ArrayList<>();
    private Expecting expecting = Expecting.START;
    private long columnCount;
    private long sizeBytes;

    public ReplyReader(int capabilities, long maxBytes) {
        this.deprecateEof = Capabilities.has(capabilities, Capabilities.DEPRECATE_EOF);
        this.maxBytes = maxBytes;
    }

    /** Returns true when the packet was the answer's last. */
    public boolean accept(Packet packet) {
        sizeBytes += packet.payload().length + CELL_OVERHEAD_BYTES * (1L + columns.size());
        if (sizeBytes > maxBytes) {
            throw new MalformedPacketException("the reply is over the limit of " + maxBytes + " bytes");
        }
        if (packet.type() == Packet.ERR) {
            expecting = finish(new Reply.Failed(ServerError.decode(packet.payload())), 0);
            return true;
        }
        expecting = switch (expecting) {
            case START -> start(packet);
            case COLUMN -> column(packet.fields());
            case END_OF_COLUMNS -> Expecting.ROW;
            case ROW -> row(packet);
            case NOTHING -> throw new IllegalStateException("the reply is complete");
        };
        return expecting == Expecting.NOTHING;
    }

    /** One for each statement that ran. */
    public List<Reply> replies() {
        return List.copyOf(replies);
    }

    private Expecting start(Packet packet) {
        if (packet.type() != Packet.OK) {
            columnCount = packet.fields().lenenc();
            return Expecting.COLUMN;
        }
        FieldReader in = packet.body();
        int status = okStatus(in);
        int warnings = in.u16();
        return finish(new Reply.Ok(in.remaining() > 0 ? in.lenencText() : "", warnings), status);
    }

    private Expecting column(FieldReader in) {
        for (int i = 0; i < 4; i++) {
            in.skip(in.lenenc()); // Catalog, schema, table, original table.
        }
        String name = in.lenencText();
        in.skip(in.lenenc()).skip(7); // Original name; length of the rest, collation, width.
        columns.add(new Reply.Column(name, FieldType.columnType(in.u8(), in.u16())));
        if (columns.size() < columnCount) {
            return Expecting.COLUMN;
        }
        return deprecateEof ? Expecting.ROW : Expecting.END_OF_COLUMNS;
    }

    private Expecting row(Packet packet) {
        // A row starts with fe only if its first cell has 16 MiB or more.
        if (packet.type() == Packet.EOF && packet.payload().length < Packet.MAX_PIECE_BYTES) {
            int status = deprecateEof
                    ? okStatus(packet.body())
                    : packet.body().skip(2).u16();
            return finish(new Reply.Rows(List.copyOf(columns), List.copyOf(rows)), status);
        }
        FieldReader in = packet.fields();
        List<@Nullable String> row = new ArrayList<>(columns.size());
        while (row.size() < columns.size()) {
            row.add(in.cell());
        }
        rows.add(row);
        return Expecting.ROW;
    }

    private Expecting finish(Reply reply, int status) {
        replies.add(reply);
        columns.clear();
        rows.clear();
        return (status & ServerStatus.MORE_RESULTS) == 0 ? Expecting.NOTHING : Expecting.START;
    }

    private static int okStatus(FieldReader in) {
        in.lenenc(); // Affected rows.
        in.lenenc(); // Insert id.
        return in.u16();
    }
}
