package io.binlogrelay.protocol.packet;

import io.netty.buffer.ByteBuf;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Writes replies in the text protocol, as UTF-8.
 *
 * <pre>
 * OK:   00 | affected rows | insert id | status 2 | warnings 2 | info
 * EOF:  fe | warnings 2 | status 2
 * rows: column count | a definition each | EOF | a packet per row | EOF
 * </pre>
 *
 * With DEPRECATE_EOF the first EOF is left out, and the second is an OK that starts with {@code fe}.
 */
public final class ReplyWriter {
    /** utf8mb4_general_ci: the collation of utf8mb4 that every version knows. */
    public static final int UTF8_COLLATION = 45;

    private static final int BINARY_COLLATION = 63;
    private static final int MAX_BYTES_PER_CHAR = 4;

    private final PacketWriter packets;
    private final boolean deprecateEof;

    public ReplyWriter(PacketWriter packets, int capabilities) {
        this.packets = packets;
        this.deprecateEof = Capabilities.has(capabilities, Capabilities.DEPRECATE_EOF);
    }

    /** @param status {@link ServerStatus} flags, with MORE_RESULTS on all but the last reply to a command */
    public void write(Reply reply, int status) {
        if (reply instanceof Reply.Ok ok) {
            packets.write(out -> writeOk(out, Packet.OK, ok, status));
        } else if (reply instanceof Reply.Failed failed) {
            packets.write(failed.error()::encode);
        } else {
            writeRows((Reply.Rows) reply, status);
        }
    }

    /** What ends a result set; also the answer to COM_SET_OPTION. */
    public void writeEnd(int status) {
        writeEnd(status, 0);
    }

    public void writeEnd(int status, int warnings) {
        if (deprecateEof) {
            packets.write(out -> writeOk(out, Packet.EOF, new Reply.Ok("", warnings), status));
        } else {
            packets.write(
                    out -> out.writeByte(Packet.EOF).writeShortLE(warnings).writeShortLE(status));
        }
    }

    /** Begins a result set that is written in pieces. Its rows and {@link #writeEnd} follow. */
    public void writeColumns(ColumnWidths widths, int status) {
        packets.write(out -> Fields.writeLenenc(out, widths.columns().size()));
        for (int i = 0; i < widths.columns().size(); i++) {
            int index = i;
            packets.write(out -> writeColumn(out, widths, index));
        }
        if (!deprecateEof) {
            writeEnd(status);
        }
    }

    public void writeRow(List<@Nullable String> row) {
        packets.write(out -> writeCells(out, row));
    }

    private void writeRows(Reply.Rows result, int status) {
        ColumnWidths widths = new ColumnWidths(result.columns());
        result.rows().forEach(widths::measure);
        writeColumns(widths, status);
        result.rows().forEach(this::writeRow);
        writeEnd(status, result.warnings());
    }

    private static void writeOk(ByteBuf out, int type, Reply.Ok ok, int status) {
        out.writeByte(type).writeZero(2).writeShortLE(status).writeShortLE(ok.warnings());
        if (!ok.info().isEmpty()) {
            Fields.writeLenencText(out, ok.info());
        }
    }

    private static void writeColumn(ByteBuf out, ColumnWidths widths, int index) {
        Reply.Column column = widths.columns().get(index);
        int widthChars = widths.chars(index);
        boolean text = column.type() == Reply.ColumnType.TEXT;
        Fields.writeLenencText(out, "def");
        out.writeZero(3); // No schema, table or original table.
        Fields.writeLenencText(out, column.name());
        out.writeZero(1) // No original name.
                .writeByte(12)
                .writeShortLE(text ? UTF8_COLLATION : BINARY_COLLATION)
                .writeIntLE(text ? widthChars * MAX_BYTES_PER_CHAR : Math.max(widthChars, 21))
                .writeByte(FieldType.of(column.type()))
                .writeShortLE(column.type() == Reply.ColumnType.UNSIGNED_INTEGER ? FieldType.UNSIGNED_FLAG : 0)
                .writeByte(widths.decimals(index))
                .writeZero(2);
    }

    private static void writeCells(ByteBuf out, List<@Nullable String> row) {
        for (String cell : row) {
            if (cell == null) {
                out.writeByte(0xfb);
            } else {
                Fields.writeLenencText(out, cell);
            }
        }
    }
}
