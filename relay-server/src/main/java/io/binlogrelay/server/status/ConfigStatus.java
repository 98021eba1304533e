package io.binlogrelay.server.status;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where the running relay and its config file differ, as of the last reload.
 *
 * @param refused when the last reload was refused; null if it was not, or there has been none
 * @param overridden the keys that CHANGE REPLICATION SOURCE TO outranks
 */
public record ConfigStatus(@Nullable Instant refused, List<String> awaitingRestart, List<String> overridden) {}
