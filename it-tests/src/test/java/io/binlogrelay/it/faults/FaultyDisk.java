package io.binlogrelay.it.faults;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Program;
import io.binlogrelay.it.fixture.Relay;
import java.io.IOException;
import java.io.InputStream;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;

/** Makes the disk of a real relay process misbehave, through a library that is preloaded into it. */
final class FaultyDisk {
    enum Fault {
        /** A write to a binlog file blocks, and lands once the fault has ended. */
        STALLED,
        /** A read from a binlog file blocks. */
        STALLED_READS,
        /** Every write stores half of its bytes and fails. */
        FULL,
        /** An fsync of a binlog file fails, and what it should have saved turns to zeros. */
        FAILING_SYNC,
        /** An fsync of a repair's copy blocks. */
        STALLED_REPAIR,
        /** The disk reports one MiB free, whatever is written or deleted. */
        ONE_MIB_FREE,
        /** Reading one file fails with EIO. */
        UNREADABLE,
        /** Opening one file, or asking for its size, fails with EIO. */
        UNOPENABLE,
        /** Unlinking one file fails with EPERM. */
        UNDELETABLE
    }

    private final Lab lab;
    private final Path control;

    /** Takes effect at the relay's next start. */
    FaultyDisk(Relay relay) {
        lab = relay.lab();
        control = lab.folder(relay.name() + "-disk");
        Path code = control.resolve("faulty_disk.c");
        Path library = control.resolve("faulty_disk.so");
        try (InputStream in = requireNonNull(FaultyDisk.class.getResourceAsStream("faulty_disk.c"))) {
            Files.copy(in, code);
            relay.env(
                    "FAULTY_DISK_DATA",
                    relay.folder().toRealPath().resolve("data").toString());
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Program.run("gcc", "-Wall", "-shared", "-fPIC", "-o", library.toString(), code.toString())
                .orFail();
        relay.env("LD_PRELOAD", library.toString()).env("FAULTY_DISK_CONTROL", control.toString());
    }

    void begin(Fault fault) throws IOException {
        Files.deleteIfExists(control.resolve(fault + ".hit"));
        Files.createFile(control.resolve(fault.name()));
    }

    /** The fault stays with the file's inode, so a new file by the same name is sound. */
    void begin(Fault fault, Path file) throws IOException {
        Files.deleteIfExists(control.resolve(fault + ".hit"));
        Files.createLink(control.resolve(fault.name()), file);
    }

    void awaitAnotherHit(Fault fault) throws IOException {
        Files.deleteIfExists(control.resolve(fault + ".hit"));
        awaitHit(fault);
    }

    void awaitHit(Fault fault) {
        lab.await("the relay to meet a disk that is " + fault, () -> Files.exists(control.resolve(fault + ".hit")));
    }

    void end(Fault fault) throws IOException {
        Files.deleteIfExists(control.resolve(fault.name()));
    }
}
