package io.binlogrelay.server.limits;

import com.sun.management.UnixOperatingSystemMXBean;
import java.lang.management.ManagementFactory;

/**
 * What the system gives this process.
 *
 * @param maxOpenFiles the limit on descriptors, which sockets count towards. Java raises it to the hard limit
 * @param openFiles those in use before the relay has started: the JVM's own, and any that it inherited
 */
record ProcessLimits(long heapBytes, long maxOpenFiles, long openFiles, int cores) {
    static ProcessLimits current() {
        Runtime runtime = Runtime.getRuntime();
        long maxOpenFiles = Integer.MAX_VALUE;
        long openFiles = 0;
        if (ManagementFactory.getOperatingSystemMXBean() instanceof UnixOperatingSystemMXBean unix) {
            long limit = unix.getMaxFileDescriptorCount();
            maxOpenFiles = limit > 0 ? Math.min(limit, maxOpenFiles) : maxOpenFiles; // "Unlimited" comes as -1.
            openFiles = unix.getOpenFileDescriptorCount();
        }
        return new ProcessLimits(runtime.maxMemory(), maxOpenFiles, openFiles, runtime.availableProcessors());
    }
}
