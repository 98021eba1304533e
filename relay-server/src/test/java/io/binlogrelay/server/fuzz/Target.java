package io.binlogrelay.server.fuzz;

import java.io.IOException;
import java.util.List;

/** Something that reads bytes from outside. It must refuse them in its declared way, or make sense of them. */
public interface Target {
    /** Sound inputs for the fuzzer to start from. */
    List<byte[]> seeds() throws IOException;

    /** Any exception is a finding. */
    void run(byte[] input) throws IOException;
}
