package io.binlogrelay.storage.disk;

import com.sun.jna.Native;
import com.sun.jna.NativeLibrary;
import com.sun.jna.Platform;
import java.nio.file.Files;
import java.nio.file.Path;
import org.slf4j.LoggerFactory;

/** The calls of Linux's C library that Java lacks. Their constants are the same on x86-64 and 64-bit Arm. */
final class LibC {
    static final int O_NOATIME = 0x40000;
    static final int O_CLOEXEC = 0x80000;
    static final int RWF_NOWAIT = 8;

    /** No method may be called unless this is true. The first look at it unpacks JNA, and so may wait for the disk. */
    static final boolean AVAILABLE = link();

    private LibC() {}

    static native int open(String path, int flags);

    /** @param ranges where pairs of an address and a length lie, 64 bits each */
    static native long preadv2(int descriptor, long ranges, int count, long offset, int flags);

    static native int close(int descriptor);

    private static boolean link() {
        if (!Platform.isLinux() || !Platform.is64Bit() || !(Platform.isIntel() || Platform.isARM())) {
            return false;
        }
        // Otherwise JNA unpacks itself into the user's home, and starts ldconfig to look for libraries.
        System.getProperties().putIfAbsent("jna.tmpdir", System.getProperty("java.io.tmpdir"));
        System.getProperties().putIfAbsent("jna.platform.library.path", "");
        try {
            Path folder = Path.of(System.getProperty("jna.tmpdir"));
            if (!Files.isWritable(folder)) {
                // JNA would print a stack trace of its own.
                return doWithout(folder + " is not writable");
            }
            Native.register(LibC.class, NativeLibrary.getProcess());
            return true;
        } catch (RuntimeException | Error e) {
            LoggerFactory.getLogger(LibC.class).debug("JNA failed", e);
            // JNA throws plain Errors too. If one left this class unusable, dumps would wait for it for ever.
            return doWithout("the log says why at level debug");
        }
    }

    private static boolean doWithout(String why) {
        LoggerFactory.getLogger(LibC.class)
                .info(
                        "Clients that catch up will take more processor time, because JNA could not be loaded: {}."
                                + " If the cause is the temporary folder, name another with -Djna.tmpdir",
                        why);
        return false;
    }
}
