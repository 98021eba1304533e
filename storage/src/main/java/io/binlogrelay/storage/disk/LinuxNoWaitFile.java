package io.binlogrelay.storage.disk;

import com.sun.jna.Memory;
import com.sun.jna.Native;
import com.sun.jna.Pointer;
import java.lang.ref.Reference;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;

/** Reads with {@code RWF_NOWAIT}, for which Linux returns only what is in its page cache. */
final class LinuxNoWaitFile implements Disk.NoWaitFile {
    /** A {@code struct iovec}: an address and a length. It is freed with the descriptor, whose number may then be reused. */
    private final Memory range;

    private final int descriptor;

    private LinuxNoWaitFile(Memory range, int descriptor) {
        this.range = range;
        this.descriptor = descriptor;
    }

    /** Null on other systems, and if the file cannot be opened. */
    static @Nullable LinuxNoWaitFile open(Path path) {
        if (!LibC.AVAILABLE) {
            return null;
        }
        Memory range = new Memory(2 * Long.BYTES);
        // A read that noted the time of access could wait for the file system's journal.
        int descriptor = LibC.open(path.toString(), LibC.O_NOATIME | LibC.O_CLOEXEC);
        return descriptor < 0 ? null : new LinuxNoWaitFile(range, descriptor);
    }

    @Override
    public boolean tryRead(long position, ByteBuffer into) {
        if (!into.isDirect() || !range.valid()) {
            return false;
        }
        range.setLong(0, Pointer.nativeValue(Native.getDirectBufferPointer(into)) + into.position());
        range.setLong(Long.BYTES, into.remaining());
        try {
            return LibC.preadv2(descriptor, Pointer.nativeValue(range), 1, position, LibC.RWF_NOWAIT)
                    == into.remaining();
        } finally {
            Reference.reachabilityFence(range);
            Reference.reachabilityFence(into);
        }
    }

    @Override
    public void close() {
        if (range.valid()) {
            range.close();
            LibC.close(descriptor);
        }
    }
}
