package io.binlogrelay.storage.index;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** The {@code .idx} form of a sealed index: big-endian fields, then a CRC-32C of them all. */
public final class IndexFile {
    private static final int MAGIC = 0x4252_4931;

    private IndexFile() {}

    public static byte[] encode(FileIndex index) throws IOException {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        DataOutputStream out = new DataOutputStream(bytes);
        out.writeInt(MAGIC);
        writeBytes(out, index.head().description().asStored());
        writeBytes(out, index.head().previousGtids().encode());
        out.writeLong(index.head().end());
        writeBytes(out, index.earlierGtids().encode());
        writeEnding(out, index.ending());
        out.writeInt(index.blockCount());
        for (int i = 0; i < index.blockCount(); i++) {
            writeBlock(out, index.block(i));
        }
        out.writeInt(Block.crcOf(bytes.toByteArray(), bytes.size()));
        return bytes.toByteArray();
    }

    /** Returns null for a damaged file or another layout: an index can always be rebuilt. */
    public static @Nullable FileIndex decode(byte[] bytes) {
        int length = bytes.length - 4;
        ByteBuffer whole = ByteBuffer.wrap(bytes);
        if (length < 4 || whole.getInt(0) != MAGIC || whole.getInt(length) != Block.crcOf(bytes, length)) {
            return null;
        }
        try {
            return read(new DataInputStream(new ByteArrayInputStream(bytes, 4, length - 4)));
        } catch (IOException | IllegalArgumentException | MalformedBinlogException e) {
            return null;
        }
    }

    private static FileIndex read(DataInputStream in) throws IOException {
        FileHead head = new FileHead(new FormatDescription(readBytes(in)), readGtids(in), in.readLong());
        GtidSet earlierGtids = readGtids(in);
        FileIndex.Ending ending = readEnding(in);
        List<Block> earlier = new ArrayList<>();
        int count = in.readInt();
        Block last = readBlock(in, Position.FIRST_OFFSET);
        while (earlier.size() + 1 < count) {
            earlier.add(last);
            last = readBlock(in, last.end());
        }
        return new FileIndex(head, earlier, earlierGtids, last, null, ending);
    }

    static void writeEnding(DataOutputStream out, FileIndex.Ending ending) throws IOException {
        out.writeLong(ending.lastEventStart());
        out.writeLong(ending.transactionsEnd());
        out.writeUTF(Objects.requireNonNullElse(ending.rotatesTo(), ""));
        out.writeLong(ending.lastMicros());
    }

    static FileIndex.Ending readEnding(DataInputStream in) throws IOException {
        long lastEventStart = in.readLong();
        long transactionsEnd = in.readLong();
        String rotatesTo = in.readUTF();
        return new FileIndex.Ending(
                lastEventStart, transactionsEnd, rotatesTo.isEmpty() ? null : rotatesTo, in.readLong());
    }

    static void writeBlock(DataOutputStream out, Block block) throws IOException {
        out.writeLong(block.start());
        out.writeLong(block.end());
        out.writeLong(block.eventStart());
        out.writeLong(block.eventEnd());
        out.writeLong(block.transactionStart());
        out.writeInt(block.crc());
        writeBytes(out, block.summary().gtids().encode());
        out.writeBoolean(block.summary().anonymous());
        out.writeLong(block.summary().latestMicros());
    }

    static Block readBlock(DataInputStream in, long start) throws IOException {
        Block block = new Block(
                in.readLong(),
                in.readLong(),
                in.readLong(),
                in.readLong(),
                in.readLong(),
                in.readInt(),
                new Block.Summary(readGtids(in), in.readBoolean(), in.readLong()));
        if (block.start() != start || block.end() <= start || block.end() > start + Block.MAX_BYTES) {
            throw new IOException("the blocks do not cover the file");
        }
        return block;
    }

    private static void writeBytes(DataOutputStream out, byte[] bytes) throws IOException {
        out.writeInt(bytes.length);
        out.write(bytes);
    }

    private static byte[] readBytes(DataInputStream in) throws IOException {
        return in.readNBytes(in.readInt());
    }

    private static GtidSet readGtids(DataInputStream in) throws IOException {
        byte[] bytes = readBytes(in);
        return GtidSet.decode(bytes, 0, bytes.length);
    }
}
