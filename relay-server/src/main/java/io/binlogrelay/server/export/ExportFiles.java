package io.binlogrelay.server.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.history.BinlogFileWriter;
import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStream;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * The numbered files of one export. Each takes the transactions of one stored file, under that file's Format_description,
 * so no event changes its size or meets a description of another server version.
 */
public final class ExportFiles implements Closeable {
    public static final String BASE = "export";
    public static final Pattern NAMES = Pattern.compile(BASE + "\\.\\d{6}");

    /** With a seventh digit a shell would list the files out of order. */
    private static final int MAX_FILES = 999_999;

    /** Where the files go. */
    public interface Folder {
        OutputStream create(String name) throws IOException;
    }

    private final Folder folder;
    private final List<String> names = new ArrayList<>();
    private final Set<String> serverVersions = new LinkedHashSet<>();
    private @Nullable OutputStream out;
    private @Nullable BinlogFileWriter writer;
    private @Nullable FormatDescription description;
    private long sizeBytes;

    ExportFiles(Folder folder) {
        this.folder = folder;
    }

    /** Ends the open file, if there is one, with a Rotate to the new one. */
    BinlogFileWriter begin(FormatDescription next, GtidSet previous) throws IOException {
        if (names.size() == MAX_FILES) {
            throw new ExportRefused("The range has more than " + MAX_FILES + " files. Export it in parts");
        }
        String name = String.format(Locale.ROOT, "%s.%06d", BASE, names.size() + 1);
        byte[] text = name.getBytes(UTF_8);
        end(
                EventType.ROTATE,
                ByteBuffer.allocate(Long.BYTES + text.length)
                        .order(ByteOrder.LITTLE_ENDIAN)
                        .putLong(Position.FIRST_OFFSET)
                        .put(text)
                        .array());
        names.add(name);
        serverVersions.add(next.serverVersion());
        description = next;
        out = folder.create(name);
        writer = new BinlogFileWriter(out, next, previous);
        return writer;
    }

    /** Ends the last file. */
    void finish() throws IOException {
        end(EventType.STOP, new byte[0]);
    }

    List<String> names() {
        return List.copyOf(names);
    }

    Set<String> serverVersions() {
        return serverVersions;
    }

    /** Of the files that have been ended. */
    long sizeBytes() {
        return sizeBytes;
    }

    @Override
    public void close() throws IOException {
        if (out != null) {
            out.close();
        }
    }

    private void end(int type, byte[] body) throws IOException {
        if (writer != null && description != null) {
            writer.write(
                    BinlogFileWriter.header(description.time().getEpochSecond(), type, description.serverId()), body);
            writer.flush();
            sizeBytes += writer.sizeBytes();
            close();
        }
    }
}
