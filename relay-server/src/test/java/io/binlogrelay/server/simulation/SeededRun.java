package io.binlogrelay.server.simulation;

import java.util.List;

/** What one seed makes happen. Its {@code toString} tells what the seed has drawn. */
interface SeededRun {
    Scheduler scheduler();

    List<RelayMachine> relays();

    /** Whether the relay has good cause to log the error. */
    boolean excuses(RelayMachine relay, String error);

    /** The scheduler has the failure, if there is one. */
    void run();
}
