package io.binlogrelay.server.upstream;

import io.binlogrelay.server.upstream.repair.RepairScheduler;
import io.binlogrelay.server.upstream.source.AheadCandidate;
import io.binlogrelay.server.upstream.source.SettingsReader;
import io.binlogrelay.server.upstream.source.SideConnection;
import io.binlogrelay.server.upstream.source.SourceMonitor;

/**
 * The jobs that run beside one session's stream. Each has a {@link SideConnection} of its own, so that one that is slow
 * or keeps failing holds up no other.
 */
record SideJobs(
        SourceMonitor monitor,
        SettingsReader settings,
        AheadCandidate ahead,
        RepairScheduler repairs,
        SideConnection repairConnection) {}
