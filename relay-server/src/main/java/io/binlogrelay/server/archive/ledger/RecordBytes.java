package io.binlogrelay.server.archive.ledger;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.server.archive.format.FileRecord;
import java.io.DataInputStream;
import java.io.DataOutputStream;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * A record as the ledger keeps it: its components in their order. An empty relay writes one for every archived file before it
 * serves, and JSON would cost it seconds. Names go by {@code writeUTF}, which keeps a lone surrogate. A GTID set may be too
 * long for that.
 */
final class RecordBytes {
    private RecordBytes() {}

    static void write(FileRecord record, DataOutputStream out) throws IOException {
        out.writeUTF(record.origin());
        out.writeUTF(record.file());
        out.writeLong(record.size());
        out.writeUTF(record.sha256());
        out.writeUTF(record.object());
        out.writeLong(record.objectSize());
        out.writeLong(record.trailerOffset());
        writeOptional(record.previousFile(), out);
        out.writeLong(record.previousSize());
        writeOptional(record.nextFile(), out);
        out.writeLong(record.begun());
        writeGtids(record.omittedGtids(), out);
        writeGtids(record.previousGtids(), out);
        writeGtids(record.gtids(), out);
        out.writeBoolean(record.anonymous());
        writeOptional(record.rotatesTo(), out);
        out.writeLong(record.earliestCommitMicros());
        out.writeLong(record.latestCommitMicros());
        out.writeLong(record.lastCommitMillis());
        out.writeLong(record.writer());
    }

    static FileRecord read(DataInputStream in) throws IOException {
        return new FileRecord(
                in.readUTF(),
                in.readUTF(),
                in.readLong(),
                in.readUTF(),
                in.readUTF(),
                in.readLong(),
                in.readLong(),
                readOptional(in),
                in.readLong(),
                readOptional(in),
                in.readLong(),
                readGtids(in),
                readGtids(in),
                readGtids(in),
                in.readBoolean(),
                readOptional(in),
                in.readLong(),
                in.readLong(),
                in.readLong(),
                in.readLong());
    }

    private static void writeOptional(@Nullable String name, DataOutputStream out) throws IOException {
        out.writeBoolean(name != null);
        if (name != null) {
            out.writeUTF(name);
        }
    }

    private static @Nullable String readOptional(DataInputStream in) throws IOException {
        return in.readBoolean() ? in.readUTF() : null;
    }

    private static void writeGtids(String gtids, DataOutputStream out) throws IOException {
        byte[] text = gtids.getBytes(UTF_8);
        out.writeInt(text.length);
        out.write(text);
    }

    private static String readGtids(DataInputStream in) throws IOException {
        return new String(in.readNBytes(in.readInt()), UTF_8);
    }
}
