package io.binlogrelay.server.downstream.dump.start;

/** The answer to a dump request, or to a running dump that has reached the end of a generation. */
public sealed interface StartDecision permits DumpStart, StartDecision.Wait, Refusal {
    /** The store lacks the place so far; ask again later. The reason is shown to the operator. */
    record Wait(String reason) implements StartDecision {}
}
