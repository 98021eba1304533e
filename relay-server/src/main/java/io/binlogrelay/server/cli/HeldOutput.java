package io.binlogrelay.server.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.Closeable;
import java.io.IOException;
import java.io.OutputStreamWriter;
import java.io.PrintWriter;
import java.nio.channels.Channels;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;

/**
 * Keeps a command's output back until it is complete. It waits in a file that has no name, so it takes no memory and
 * cannot be left behind.
 */
final class HeldOutput implements Closeable {
    private final FileChannel file;
    private final PrintWriter writer;

    HeldOutput() throws IOException {
        Path path = Files.createTempFile(PrivateFolder.systemTemporary(), "binlog-relay-output-", "");
        file = FileChannel.open(
                path, StandardOpenOption.READ, StandardOpenOption.WRITE, StandardOpenOption.DELETE_ON_CLOSE);
        writer = new PrintWriter(new OutputStreamWriter(Channels.newOutputStream(file), UTF_8));
    }

    PrintWriter writer() {
        return writer;
    }

    void release(PrintWriter out) throws IOException {
        if (writer.checkError()) {
            throw new IOException(PrivateFolder.systemTemporary()
                    + " has no room for the result. Lower --limit, or set TMPDIR to another folder");
        }
        Channels.newReader(file.position(0), UTF_8).transferTo(out);
    }

    @Override
    public void close() throws IOException {
        file.close();
    }
}
