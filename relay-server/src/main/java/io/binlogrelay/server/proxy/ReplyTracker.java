package io.binlogrelay.server.proxy;

import io.binlogrelay.protocol.command.CommandCode;
import io.binlogrelay.protocol.packet.Capabilities;
import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerStatus;
import io.binlogrelay.server.statemachine.MachineState;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;

/**
 * Finds the end of the source's answer to one command, from the first bytes of each packet. So a row of any size
 * passes without being held.
 *
 * <pre>
 * query, execute: OK | ERR | column count, definitions, [EOF], rows, EOF or ERR; again while "more results" is set
 * prepare:        ERR | 00, id 4, columns 2, parameters 2; parameter definitions, [EOF]; column definitions, [EOF]
 * fetch:          rows, EOF or ERR
 * </pre>
 *
 * [EOF] is left out with DEPRECATE_EOF. An execute that opens a cursor ends at its first EOF.
 */
final class ReplyTracker {
    /** Enough for the status flags of any OK. */
    private static final int HEAD_BYTES = 21;

    private static final int LOCAL_FILE_REQUEST = 0xfb;

    /** The kind of packet that comes next. An error packet ends the reply in any state. */
    enum Expecting implements MachineState<Expecting> {
        RESULT,
        COLUMN,
        END_OF_COLUMNS,
        ROW,
        PREPARED,
        DEFINITION,
        NOTHING;

        @Override
        public boolean mayBecome(Expecting next) {
            return switch (this) {
                case RESULT -> next == RESULT || next == COLUMN || next == NOTHING;
                case COLUMN -> next == COLUMN || next == END_OF_COLUMNS || next == ROW || next == NOTHING;
                case END_OF_COLUMNS, ROW -> next == ROW || next == RESULT || next == NOTHING;
                case PREPARED, DEFINITION -> next == DEFINITION || next == NOTHING;
                case NOTHING -> false;
            };
        }
    }

    private final boolean deprecateEof;
    private Expecting expecting;
    private long packetsLeft;
    private int pieceBytesLeft;
    private boolean pieceFollows;
    private int sequence;
    private int status;
    private boolean failed;

    /**
     * @param firstSequence the id that the first packet is given
     * @param status the session's flags so far; an error does not report them
     */
    ReplyTracker(int commandCode, int capabilities, int firstSequence, int status) {
        this.deprecateEof = Capabilities.has(capabilities, Capabilities.DEPRECATE_EOF);
        this.sequence = firstSequence;
        this.status = status;
        this.expecting = switch (commandCode) {
            case CommandCode.STMT_PREPARE -> Expecting.PREPARED;
            case CommandCode.STMT_FETCH, CommandCode.SET_OPTION -> Expecting.ROW;
            default -> Expecting.RESULT;
        };
    }

    /**
     * Borrows {@code in} and moves its reader index over as much of the answer as can be judged yet. The packets are
     * numbered afresh in place: inside compressed frames, MySQL's ids are not consecutive.
     */
    void scan(ByteBuf in) {
        while (in.isReadable() && !isComplete()) {
            if (pieceBytesLeft == 0 && !beginPiece(in)) {
                return;
            }
            int step = Math.min(pieceBytesLeft, in.readableBytes());
            in.skipBytes(step);
            pieceBytesLeft -= step;
        }
    }

    boolean isComplete() {
        return expecting == Expecting.NOTHING && pieceBytesLeft == 0 && !pieceFollows;
    }

    boolean failed() {
        return failed;
    }

    int status() {
        return status;
    }

    private boolean beginPiece(ByteBuf in) {
        if (in.readableBytes() < Packet.HEADER_BYTES) {
            return false;
        }
        int at = in.readerIndex();
        int sizeBytes = in.getUnsignedMediumLE(at);
        if (!pieceFollows) {
            int headBytes = Math.min(sizeBytes, HEAD_BYTES);
            if (in.readableBytes() < Packet.HEADER_BYTES + headBytes) {
                return false;
            }
            FieldReader head = new FieldReader(ByteBufUtil.getBytes(in, at + Packet.HEADER_BYTES, headBytes));
            expecting = expecting.moveTo(after(head, sizeBytes));
        }
        in.setByte(at + 3, sequence++).skipBytes(Packet.HEADER_BYTES);
        pieceBytesLeft = sizeBytes;
        pieceFollows = sizeBytes == Packet.MAX_PIECE_BYTES;
        return true;
    }

    private Expecting after(FieldReader head, int sizeBytes) {
        if (head.peek() == Packet.ERR) {
            failed = true;
            return Expecting.NOTHING;
        }
        return switch (expecting) {
            case RESULT -> afterStartOfResult(head);
            case COLUMN -> --packetsLeft > 0 ? Expecting.COLUMN : afterColumns();
            case END_OF_COLUMNS -> {
                status = endStatus(head);
                yield (status & ServerStatus.CURSOR_EXISTS) == 0 ? Expecting.ROW : afterResult(status);
            }
            // A row can start with the EOF byte too, but only if its first cell has 16 MiB or more.
            case ROW ->
                head.peek() == Packet.EOF && sizeBytes < Packet.MAX_PIECE_BYTES
                        ? afterResult(endStatus(head))
                        : Expecting.ROW;
            case PREPARED -> {
                packetsLeft = definitionPackets(head.skip(5).u16()) + definitionPackets(head.u16());
                yield packetsLeft > 0 ? Expecting.DEFINITION : Expecting.NOTHING;
            }
            case DEFINITION -> --packetsLeft > 0 ? Expecting.DEFINITION : Expecting.NOTHING;
            case NOTHING -> throw new IllegalStateException("the answer is complete");
        };
    }

    private Expecting afterStartOfResult(FieldReader head) {
        if (head.peek() == Packet.OK) {
            return afterResult(okStatus(head));
        }
        if (head.peek() == LOCAL_FILE_REQUEST) {
            // The login did not offer local files, so an honest server has refused LOAD DATA LOCAL instead.
            throw new MalformedPacketException("the source asks for a file of the client, which was never offered");
        }
        packetsLeft = head.lenenc();
        return Expecting.COLUMN;
    }

    private Expecting afterColumns() {
        return deprecateEof ? Expecting.ROW : Expecting.END_OF_COLUMNS;
    }

    private Expecting afterResult(int flags) {
        status = flags;
        return (flags & ServerStatus.MORE_RESULTS) == 0 ? Expecting.NOTHING : Expecting.RESULT;
    }

    private long definitionPackets(int count) {
        return count == 0 || deprecateEof ? count : count + 1L;
    }

    private int endStatus(FieldReader head) {
        return deprecateEof ? okStatus(head) : head.skip(3).u16();
    }

    private static int okStatus(FieldReader head) {
        head.skip(1).lenenc(); // Affected rows.
        head.lenenc(); // Insert id.
        return head.u16();
    }
}
